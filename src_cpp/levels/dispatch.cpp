#include "levels/dispatch.hpp"

#include <atomic>
#include <stdexcept>

namespace csim {
namespace {

std::vector<const Level*> runnable_levels() {
  std::vector<const Level*> levels{&baseline::kLevel};
#if defined(__x86_64__) && !defined(CSIM_BASELINE_ONLY)
  // These also ask whether the operating system saves the wider registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return levels;
  levels.push_back(&avx2::kLevel);
#ifndef CSIM_EMULATE_AVX512
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl")) {
    return levels;
  }
#endif
  levels.push_back(&avx512::kLevel);
#endif
  return levels;
}

std::atomic<const Level*>& active() {
  static std::atomic<const Level*> level{runnable_levels().back()};
  return level;
}

}  // namespace

std::vector<std::string> available_levels() {
  std::vector<std::string> names;
  for (const Level* level : runnable_levels()) names.emplace_back(level->name);
  return names;
}

const Level& active_level() { return *active().load(); }

void use_level(const std::string& name) {
  for (const Level* level : runnable_levels()) {
    if (name == level->name) {
      active() = level;
      return;
    }
  }
  throw std::invalid_argument("this CPU has no SIMD level named " + name);
}

}  // namespace csim

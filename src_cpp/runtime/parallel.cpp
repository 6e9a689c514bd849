#include "runtime/parallel.hpp"

#include <pthread.h>

#include <condition_variable>
#include <exception>
#include <limits>
#include <mutex>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace csim {
namespace {

using Clock = std::chrono::steady_clock;

// Unwinds the other workers after the poll has thrown. It never leaves parallel_for.
struct Stopped : std::exception {};

// libgomp's pool of threads is dead in a forked child, and waiting on it hangs.
std::atomic<bool> forked{false};
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

void open_region([[maybe_unused]] int threads, const std::function<void(int)>& member) {
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
  member(omp_get_thread_num());
#else
  member(0);
#endif
}

class Loop {
 public:
  Loop(Run& run, Index tasks, const std::function<void(Index, int)>& body)
      : run_(run), tasks_(tasks), body_(body) {}

  // Worker 0 is the caller, which must keep polling until the others have ended.
  void join(int worker) {
    ++busy_;
    while (!failed_) {
      const Index task = next_++;
      if (task >= tasks_) break;
      guard(task, [&] {
        run_.checkpoint();
        body_(task, worker);
      });
    }
    if (--busy_ == 0) {
      const std::scoped_lock lock(mutex_);
      idle_.notify_one();
    }
    if (worker == 0) poll_until_idle();
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  template <class Step>
  void guard(Index task, const Step& step) {
    try {
      step();
    } catch (const Stopped&) {
      failed_ = true;
    } catch (...) {
      failed_ = true;
      const std::scoped_lock lock(mutex_);
      if (task < error_task_) {
        error_task_ = task;
        error_ = std::current_exception();
      }
    }
  }

  void poll_until_idle() {
    // Waking from sleep costs more than the usual wait for one last tile.
    const auto stop_spinning = Clock::now() + std::chrono::microseconds(500);
    while (busy_ > 0 && Clock::now() < stop_spinning) std::this_thread::yield();
    while (busy_ > 0) {
      guard(-1, [&] { run_.checkpoint(); });
      std::unique_lock lock(mutex_);
      idle_.wait_for(lock, Run::kPollInterval, [&] { return busy_ == 0; });
    }
  }

  Run& run_;
  Index tasks_;
  const std::function<void(Index, int)>& body_;
  std::atomic<Index> next_{0};
  std::atomic<int> busy_{0};
  std::atomic<bool> failed_{false};
  std::mutex mutex_;
  std::condition_variable idle_;
  Index error_task_ = std::numeric_limits<Index>::max();
  std::exception_ptr error_;
};

}  // namespace

Run::Run(int threads, Poll poll)
    : threads_(has_openmp() ? std::max(threads, 1) : 1),
      poll_(std::move(poll)),
      next_poll_(Clock::now() + kPollInterval) {}

void Run::checkpoint() {
  if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
  if (std::this_thread::get_id() != owner_ || Clock::now() < next_poll_) return;
  try {
    poll_(done());
  } catch (...) {
    stopped_ = true;
    throw;
  }
  next_poll_ = Clock::now() + kPollInterval;
}

void parallel_for(Run& run, Index tasks, const std::function<void(Index, int)>& body) {
  Loop loop(run, tasks, body);
  const int workers = static_cast<int>(std::min<Index>(run.threads(), tasks));
  if (workers <= 1) {
    loop.join(0);
  } else if (!forked) {
    open_region(workers, [&](int member) { loop.join(member); });
  } else {
    // A new thread gets a new pool.
    std::thread fresh(
        [&] { open_region(workers - 1, [&](int member) { loop.join(member + 1); }); });
    loop.join(0);
    fresh.join();
  }
  loop.rethrow();
  // A Run that was stopped earlier skips every task; that must not pass for success.
  run.checkpoint();
}

#ifdef _OPENMP
bool has_openmp() { return true; }
int max_threads() { return omp_get_max_threads(); }
#else
bool has_openmp() { return false; }
int max_threads() { return 1; }
#endif

}  // namespace csim

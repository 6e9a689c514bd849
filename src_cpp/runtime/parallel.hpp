// The one parallel loop, and the state that it shares with its caller.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "runtime/matrix.hpp"

namespace csim {

// The thread limit, progress and stop flag of one piece of work.
class Run {
 public:
  // Called about every 50 ms with the progress so far, on the thread that made the Run: Python
  // delivers Ctrl-C to no other. It stops the work by throwing.
  using Poll = std::function<void(Index done)>;
  static constexpr std::chrono::milliseconds kPollInterval{50};

  Run(int threads, Poll poll);

  int threads() const { return threads_; }
  Index done() const { return done_.load(std::memory_order_relaxed); }
  void advance(Index units) { done_.fetch_add(units, std::memory_order_relaxed); }
  // Throws once the work is to stop. A task that can last over a few milliseconds calls this.
  void checkpoint();

 private:
  int threads_;
  Poll poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_poll_;
  std::atomic<bool> stopped_{false};
  std::atomic<Index> done_{0};
};

// Calls body(task, worker) for each task below `tasks`, in increasing order as workers come free;
// worker is below run.threads(). After a failure no task starts, and the exception of the earliest
// failed task is thrown, so the error doesn't depend on the thread count.
void parallel_for(Run& run, Index tasks, const std::function<void(Index task, int worker)>& body);

bool has_openmp();
// OpenMP's own limit, which OMP_NUM_THREADS and threadpoolctl set.
int max_threads();

}  // namespace csim

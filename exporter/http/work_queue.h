#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "exporter/http/fair_queue.h"

namespace hwperf {

// Runs jobs that block or take much CPU time, with bounded concurrency and round-robin between
// client addresses. It has threads only while it has jobs. Thread-safe.
class WorkQueue {
 public:
  struct Limits {
    size_t max_running = 1;
    size_t max_jobs = 1;  // Running and queued.
    QueueOrder order = QueueOrder::kOldestFirst;
  };

  // Either run() and then finish() are called, or reject(). Only run() may block, and none throws.
  struct Job {
    std::function<void()> run;
    // The job no longer counts against the limits, so a client that has its response is not
    // rejected on account of it.
    std::function<void()> finish;
    std::function<void()> reject;
  };

  explicit WorkQueue(Limits limits) : limits_(limits), queue_(limits.order) {}

  // Waits for all jobs.
  ~WorkQueue();

  // If the job can start at once and `caller_permit` can be locked, the calling thread holds that
  // and runs the job, which saves two wake-ups. Above max_jobs, a job of the address with the most
  // queued jobs is rejected.
  void submit(const std::string& address, Job job, std::mutex* caller_permit);

  size_t get_queued_count();

 private:
  std::optional<Job> take_next_job();
  void start_thread(Job job);
  void run_jobs(Job job);

  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable thread_exited_;
  FairQueue<Job> queue_;
  size_t running_count_ = 0;
  size_t thread_count_ = 0;
};

}  // namespace hwperf

#include "exporter/scrape/collector_runner.h"

#include <thread>

namespace hwperf {

std::shared_ptr<CollectorRunner> CollectorRunner::start(
    std::vector<std::shared_ptr<CollectorWorker>> workers) {
  std::shared_ptr<CollectorRunner> runner(new CollectorRunner);
  std::thread([runner, workers = std::move(workers)] { runner->run(workers); }).detach();
  return runner;
}

bool CollectorRunner::run_round(Duration timeout) {
  std::unique_lock lock(mutex_);
  const uint64_t round = ++requested_round_count_;
  const Time deadline = busy_since_.value_or(Clock::now()) + timeout;
  lock.unlock();
  work_available_.notify_one();
  lock.lock();
  return work_done_.wait_until(lock, deadline, [&] { return completed_round_count_ >= round; });
}

void CollectorRunner::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  work_available_.notify_one();
}

void CollectorRunner::run(const std::vector<std::shared_ptr<CollectorWorker>>& workers) {
  while (true) {
    std::unique_lock lock(mutex_);
    work_available_.wait(
        lock, [&] { return is_stopped_ || completed_round_count_ < requested_round_count_; });
    if (is_stopped_) return;
    const uint64_t round = requested_round_count_;
    busy_since_ = Clock::now();
    lock.unlock();
    for (const auto& worker : workers) worker->run_on_this_thread();
    lock.lock();
    busy_since_.reset();
    completed_round_count_ = round;
    lock.unlock();
    work_done_.notify_all();
  }
}

}  // namespace hwperf

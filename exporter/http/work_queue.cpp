#include "exporter/http/work_queue.h"

#include <system_error>
#include <thread>

#include "core/base/log.h"

namespace hwperf {

WorkQueue::~WorkQueue() {
  std::unique_lock lock(mutex_);
  thread_exited_.wait(lock, [&] { return thread_count_ == 0; });
}

void WorkQueue::submit(const std::string& address, Job job, std::mutex* caller_permit) {
  std::unique_lock lock(mutex_);
  if (running_count_ >= std::min(limits_.max_running, limits_.max_jobs)) {
    queue_.push(address, std::move(job));
    if (running_count_ + queue_.get_size() <= limits_.max_jobs) return;
    const Job excess = queue_.pop_excess(address);
    lock.unlock();
    return excess.reject();
  }
  ++running_count_;
  lock.unlock();
  if (caller_permit == nullptr || !caller_permit->try_lock()) return start_thread(std::move(job));
  job.run();
  caller_permit->unlock();
  if (auto next = take_next_job()) start_thread(std::move(*next));
  job.finish();
}

size_t WorkQueue::get_queued_count() {
  const std::lock_guard lock(mutex_);
  return queue_.get_size();
}

// The next job takes over the count of the one that has just run.
std::optional<WorkQueue::Job> WorkQueue::take_next_job() {
  const std::lock_guard lock(mutex_);
  if (queue_.get_size() > 0) return queue_.pop_next();
  --running_count_;
  return std::nullopt;
}

void WorkQueue::start_thread(Job job) {
  for (std::optional<Job> next = std::move(job); next; next = take_next_job()) {
    try {
      const std::lock_guard lock(mutex_);
      std::thread(&WorkQueue::run_jobs, this, *next).detach();
      ++thread_count_;
      return;
    } catch (const std::system_error& error) {
      log::report_once(log::Level::kError, "cannot start a thread for a request",
                       {{"error", error.what()}});
      next->reject();
    }
  }
}

void WorkQueue::run_jobs(Job job) {
  for (std::optional<Job> next = std::move(job); next;) {
    const Job current = std::move(*next);
    current.run();
    next = take_next_job();
    current.finish();
  }
  const std::lock_guard lock(mutex_);
  --thread_count_;
  thread_exited_.notify_all();
}

}  // namespace hwperf

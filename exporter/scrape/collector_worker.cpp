#include "exporter/scrape/collector_worker.h"

#include <thread>

#include "core/base/log.h"

namespace hwperf {
namespace {

// Returns the message of the exception that `function` throws, if any.
template <typename Function>
std::optional<std::string> catch_exception(Function function) {
  try {
    function();
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an unknown exception";
  }
}

}  // namespace

std::shared_ptr<CollectorWorker> CollectorWorker::start(std::string name,
                                                        std::unique_ptr<Collector> collector,
                                                        std::shared_ptr<Context> context) {
  std::shared_ptr<CollectorWorker> worker(new CollectorWorker);
  worker->name_ = std::move(name);
  worker->context_ = std::move(context);
  worker->collector_ = std::move(collector);
  std::thread([worker] { worker->run_thread(); }).detach();
  return worker;
}

bool CollectorWorker::request_run(Time now, Time not_before) {
  const std::lock_guard lock(mutex_);
  if (last_started_ >= not_before) return false;
  requested_scrape_ = std::max(now, requested_scrape_.value_or(now));
  return true;
}

void CollectorWorker::run_on_this_thread() {
  std::unique_lock lock(mutex_);
  if (busy_since_ || is_stopped_ || !requested_scrape_) return;
  run_next_task(lock);
  if (has_work()) wake_thread();
}

CollectorWorker::Output CollectorWorker::await_output(Time not_before, Time deadline,
                                                      Duration timeout) {
  std::unique_lock lock(mutex_);
  while (!is_stopped_ && !(latest_ && latest_->started >= not_before)) {
    const Time wait_deadline = busy_since_ ? std::min(deadline, *busy_since_ + timeout) : deadline;
    if (Clock::now() >= wait_deadline) return nullptr;
    work_done_.wait_until(lock, wait_deadline);
  }
  return latest_;
}

CollectorWorker::Output CollectorWorker::get_latest_output() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void CollectorWorker::request_diagnostics() {
  const std::lock_guard lock(mutex_);
  needs_diagnostics_ = true;
  diagnostics_.reset();
  work_available_.notify_one();
}

std::optional<std::vector<Diagnostic>> CollectorWorker::await_diagnostics(Time deadline) {
  std::unique_lock lock(mutex_);
  work_done_.wait_until(lock, deadline, [&] { return diagnostics_ || is_stopped_; });
  return diagnostics_;
}

void CollectorWorker::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  work_available_.notify_one();
  work_done_.notify_all();
}

void CollectorWorker::run_thread() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_available_.wait(lock, [&] { return !busy_since_ && has_work(); });
    if (is_stopped_) break;
    run_next_task(lock);
  }
  lock.unlock();
  collector_.reset();
  context_.reset();
}

void CollectorWorker::run_next_task(std::unique_lock<std::mutex>& lock) {
  busy_since_ = Clock::now();
  // Diagnostics go first only if they have waited for a scrape already, so neither starves.
  if (needs_diagnostics_ && (!requested_scrape_ || last_started_ > last_diagnosed_)) {
    diagnose(lock);
  } else {
    collect(lock);
  }
  busy_since_.reset();
  lock.unlock();
  work_done_.notify_all();
  lock.lock();
}

void CollectorWorker::collect(std::unique_lock<std::mutex>& lock) {
  const Time scrape_started = *std::exchange(requested_scrape_, std::nullopt);
  last_started_ = scrape_started;
  lock.unlock();

  auto output = output_pool_.make_output();
  output->started = scrape_started;
  const Time began = Clock::now();
  const auto failure =
      catch_exception([&] { collector_->collect(scrape_started, output->metrics); });
  const std::string fault_key = "collect/" + name_;
  if (failure) {
    log::report_fault(fault_key, log::Level::kError, "collector failed",
                      {{"collector", name_}, {"error", *failure}});
    output->metrics.clear();
  } else {
    log::clear_fault(fault_key);
  }
  output->success = !failure;
  output->duration = Clock::now() - began;

  lock.lock();
  if (is_stopped_) return;
  latest_ = std::move(output);
  // So that a cause which arises later is logged too.
  needs_diagnostics_ |= was_starting_ || began - last_diagnosed_ > std::chrono::minutes(1);
}

void CollectorWorker::diagnose(std::unique_lock<std::mutex>& lock) {
  needs_diagnostics_ = false;
  last_diagnosed_ = Clock::now();
  lock.unlock();
  const bool is_starting = collector_->is_starting();
  std::vector<Diagnostic> diagnostics;
  if (const auto failure = catch_exception([&] { diagnostics = collector_->diagnose(); })) {
    diagnostics = {{Diagnostic::kMissing, name_, *failure}};
  }
  log_failures(name_, diagnostics);
  lock.lock();
  diagnostics_ = std::move(diagnostics);
  was_starting_ = is_starting;
}

}  // namespace hwperf

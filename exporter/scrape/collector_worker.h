#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "collectors/collector.h"
#include "exporter/scrape/collector_output.h"

namespace hwperf {

// Runs one collector, on its own thread or on a CollectorRunner's. A collector may hang, so every
// wait has a deadline, and the thread is detached and shares ownership of the worker.
class CollectorWorker {
 public:
  using Output = std::shared_ptr<const CollectorOutput>;

  // The worker does not call `collector` until the first request.
  static std::shared_ptr<CollectorWorker> start(std::string name,
                                                std::unique_ptr<Collector> collector,
                                                std::shared_ptr<Context> context);

  const std::string& name() const { return name_; }

  // Requests a run for the scrape that began `now`. False if one began at or after `not_before`.
  bool request_run(Time now, Time not_before);

  // Both functions start the requested run: on the calling thread, or on the worker's.
  void run_on_this_thread();
  void wake_thread() { work_available_.notify_one(); }

  // Returns that run's output, or null. It does not wait for a run that is older than `timeout`.
  Output await_output(Time not_before, Time deadline, Duration timeout);

  Output get_latest_output();

  void request_diagnostics();
  std::optional<std::vector<Diagnostic>> await_diagnostics(Time deadline);

  // Ends the thread when it is next idle. No later output is published.
  void stop();

 private:
  CollectorWorker() = default;
  bool has_work() const { return is_stopped_ || requested_scrape_ || needs_diagnostics_; }
  void run_thread();
  void run_next_task(std::unique_lock<std::mutex>& lock);
  void collect(std::unique_lock<std::mutex>& lock);
  void diagnose(std::unique_lock<std::mutex>& lock);

  std::string name_;
  std::shared_ptr<Context> context_;
  std::unique_ptr<Collector> collector_;
  CollectorOutputPool output_pool_;

  std::mutex mutex_;
  std::condition_variable work_available_;
  std::condition_variable work_done_;
  bool is_stopped_ = false;
  std::optional<Time> requested_scrape_;
  bool needs_diagnostics_ = false;
  bool was_starting_ = false;  // At the last diagnose().
  std::optional<Time> busy_since_;
  Time last_started_;
  Time last_diagnosed_;
  Output latest_;
  std::optional<std::vector<Diagnostic>> diagnostics_;
};

}  // namespace hwperf

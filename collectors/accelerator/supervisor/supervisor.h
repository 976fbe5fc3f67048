#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "collectors/accelerator/accounting/device_registry.h"
#include "collectors/accelerator/backends/backend.h"
#include "collectors/accelerator/settings.h"
#include "collectors/accelerator/supervisor/kernel_log.h"
#include "collectors/accelerator/supervisor/worker_process.h"

namespace hwperf::accelerator {

struct SupervisorConfig {
  Settings settings;
  std::shared_ptr<const WorkloadResolver> workload_resolver;
  SeriesLimits workload_limits;
};

// Keeps one worker process running for a backend, and adds its reports to a DeviceRegistry. run()
// has its own thread; the other functions are thread-safe and never wait for the worker.
class Supervisor {
 public:
  // Throws Error.
  Supervisor(const BackendSpec& backend, const SupervisorConfig& config);

  // Whether the backend's driver is loaded, or its library option is set.
  static bool is_backend_present(const BackendSpec& backend, const Settings& settings);

  // Returns after stop(), once the worker is reaped, which a blocked driver call can prevent.
  void run();
  void stop();
  void wait_until_stopped(Time deadline);

  // Keeps all totals. The worker is restarted only if its arguments change.
  void reconfigure(const SupervisorConfig& config);

  bool is_starting() const;
  std::vector<Reading> list_devices() const { return registry_.list_devices(Clock::now()); }
  void write_metrics(Metrics& out) const;
  std::vector<Diagnostic> diagnose() const;

 private:
  enum State { kStarting, kRunning, kFailed, kReleased, kAbsent, kStopped };

  void apply_pending_settings();
  void reset_backoff();
  bool is_released() const;
  void run_iteration();
  // These two return nullopt if the worker did not fail.
  std::optional<BackendFailure> run_worker_once();
  std::optional<BackendFailure> receive_reports(WorkerProcess& worker);
  void log_faults();
  void open_kernel_log();
  void read_kernel_log();
  // Blocks for one interval, or until stop() is called or `socket` is readable.
  void wait_for_event(const Fd& socket = Fd(), const Fd& stderr_pipe = Fd()) const;
  void set_state(State state, BackendFailure failure = {});

  const BackendSpec& backend_;
  DeviceRegistry registry_;
  Fd stop_event_;
  std::atomic<bool> is_stopping_ = false;

  // For run()'s thread only.
  Timing timing_;
  std::vector<std::string> worker_arguments_;
  Duration backoff_{};
  std::optional<Time> retry_at_;  // Set after a failure.
  Time faults_logged_at_;
  std::string kernel_log_path_;
  std::optional<KernelLog> kernel_log_;

  mutable std::mutex mutex_;  // Guards the members below. Only run()'s thread writes them,
  // except pending_settings_, so it reads them without the lock.
  std::condition_variable state_changed_;
  Settings settings_;
  std::optional<Settings> pending_settings_;
  State state_ = kStarting;
  BackendFailure failure_;
  std::string source_;
  std::string kernel_log_error_;
  unsigned failure_count_ = 0;
  std::optional<Time> killed_at_;  // Set from SIGKILL until the worker is reaped.
};

}  // namespace hwperf::accelerator

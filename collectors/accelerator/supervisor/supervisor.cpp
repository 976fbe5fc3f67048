#include "collectors/accelerator/supervisor/supervisor.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "collectors/accelerator/worker/worker.h"
#include "collectors/common_options.h"
#include "core/base/log.h"

namespace hwperf::accelerator {
namespace {

// Counts killed workers that are blocked in the driver. It is global, so that disabling and
// enabling the collector, which creates new supervisors, cannot accumulate such workers.
std::atomic<int>& get_unreaped_worker_count(const BackendSpec& backend) {
  static std::mutex mutex;
  static std::map<std::string_view, std::atomic<int>> counts;
  const std::lock_guard lock(mutex);
  return counts[backend.name];
}

BackendFailure make_worker_failure(std::string_view cause) {
  return {fmt::format("the worker process failed: {}", cause),
          "It is restarted automatically. If this recurs, see the kernel's log, and check that "
          "the library's version matches the driver's."};
}

DeviceRegistry::Config make_registry_config(const BackendSpec& backend,
                                            const SupervisorConfig& config) {
  const Settings& settings = config.settings;
  return {.paths = options::get_paths(settings),
          .workload_resolver = config.workload_resolver,
          .limits = {static_cast<size_t>(settings.get_integer(kMaxProcesses)),
                     settings.get_duration(kRetention), config.workload_limits},
          .timeout = Timing::from_settings(settings).timeout,
          .reports_host_pids = backend.library != nullptr};
}

std::vector<std::string> make_worker_arguments(const BackendSpec& backend,
                                               const Settings& settings) {
  std::vector<std::string> arguments = {std::string(kWorkerCommand)};
  for (const Option* option :
       {&options::kProcfs, &options::kSysfs, &kInterval, &kTimeout, backend.library}) {
    if (option == nullptr || settings.get_text(*option).empty()) continue;
    arguments.push_back(fmt::format("--{}={}", option->name, settings.get_text(*option)));
  }
  arguments.emplace_back(backend.name);
  return arguments;
}

}  // namespace

Supervisor::Supervisor(const BackendSpec& backend, const SupervisorConfig& config)
    : backend_(backend),
      registry_(make_registry_config(backend, config)),
      settings_(config.settings),
      pending_settings_(config.settings) {
  stop_event_ = Fd(::eventfd(0, EFD_CLOEXEC));
  if (!stop_event_) throw Error("{} backend: eventfd: {}", backend.name, format_errno(errno));
}

bool Supervisor::is_backend_present(const BackendSpec& backend, const Settings& settings) {
  // nvmlInit would load the kernel module, which an exporter must not do unasked.
  return (backend.library != nullptr && !settings.get_text(*backend.library).empty()) ||
         backend.is_driver_loaded(options::get_paths(settings));
}

void Supervisor::reconfigure(const SupervisorConfig& config) {
  registry_.reconfigure(make_registry_config(backend_, config));
  const std::lock_guard lock(mutex_);
  pending_settings_ = config.settings;
}

void Supervisor::apply_pending_settings() {
  std::unique_lock lock(mutex_);
  if (!pending_settings_) return;
  settings_ = *std::exchange(pending_settings_, std::nullopt);
  timing_ = Timing::from_settings(settings_);
  const auto arguments = make_worker_arguments(backend_, settings_);
  if (std::exchange(worker_arguments_, arguments) != arguments) reset_backoff();
  lock.unlock();
  if (backend_.parse_xid_message != nullptr) open_kernel_log();
}

void Supervisor::open_kernel_log() {
  const std::string path = settings_.get_text(kKernelLog);
  if (std::exchange(kernel_log_path_, path) == path && kernel_log_) return;
  std::string error;
  if (!kernel_log_.emplace(path).is_open()) {
    if (!path.empty()) error = fmt::format("cannot open '{}': {}", path, format_errno(errno));
    kernel_log_.reset();
  }
  const std::lock_guard lock(mutex_);
  kernel_log_error_ = std::move(error);
}

void Supervisor::read_kernel_log() {
  // Before the first report no device is known, so the records stay in the kernel's buffer.
  if (!kernel_log_ || source_.empty()) return;
  for (const std::string& message : kernel_log_->read_messages()) {
    if (const auto xid = backend_.parse_xid_message(message)) {
      registry_.add_logged_xid(xid->pci_address, xid->code, Clock::now());
    }
  }
}

void Supervisor::reset_backoff() {
  backoff_ = timing_.interval;
  retry_at_.reset();
}

bool Supervisor::is_released() const { return path_exists(settings_.get_text(kReleaseFile)); }

void Supervisor::run() {
  while (!is_stopping_) {
    try {
      run_iteration();
    } catch (const std::exception& error) {
      set_state(kFailed, {fmt::format("the supervisor failed: {}", error.what()),
                          "It retries at every --accelerator.interval."});
      wait_for_event();
    }
  }
  set_state(kStopped);
}

void Supervisor::run_iteration() {
  constexpr Duration kMaxBackoff = std::chrono::minutes(1);
  apply_pending_settings();
  read_kernel_log();
  if (get_unreaped_worker_count(backend_) > 0) {
    set_state(kFailed, make_worker_failure("a killed worker is still stuck in the driver"));
  } else if (const bool released = is_released();
             released || !is_backend_present(backend_, settings_)) {
    set_state(released ? kReleased : kAbsent);
    reset_backoff();
  } else if (const Time start_time = Clock::now(); !retry_at_ || start_time >= *retry_at_) {
    // During a retry, the state stays kFailed until the worker reports.
    if (!retry_at_) set_state(kStarting);
    const std::optional<BackendFailure> failure = run_worker_once();
    if (!failure) return;
    if (Clock::now() - start_time > 2 * kMaxBackoff) reset_backoff();
    retry_at_ = Clock::now() + backoff_;
    backoff_ = std::min(2 * backoff_, kMaxBackoff);
    set_state(kFailed, *failure);
    log_faults();
  }
  wait_for_event();
}

std::optional<BackendFailure> Supervisor::run_worker_once() {
  std::optional<WorkerProcess> worker;
  std::optional<BackendFailure> failure;
  try {
    failure = receive_reports(worker.emplace(worker_arguments_));
  } catch (const std::exception& error) {
    failure = make_worker_failure(error.what());
  }
  registry_.mark_devices_down();
  if (!worker) return failure;

  std::unique_lock lock(mutex_);
  killed_at_ = Clock::now();
  const bool is_failure_counted = failure.has_value();
  if (is_failure_counted) ++failure_count_;  // kill_and_reap() may never return.
  lock.unlock();
  ++get_unreaped_worker_count(backend_);
  const int status = worker->kill_and_reap();
  --get_unreaped_worker_count(backend_);
  lock.lock();
  killed_at_.reset();

  // A running worker exits with status 0 to be restarted when the device list has changed.
  if (worker->has_exited() && (status != 0 || state_ != kRunning)) {
    failure = make_worker_failure(WIFSIGNALED(status)
                                      ? ::strsignal(WTERMSIG(status))
                                      : fmt::format("exit status {}", WEXITSTATUS(status)));
  }
  if (failure && !is_failure_counted) ++failure_count_;
  if (!failure) state_ = kStarting;
  return failure;
}

std::optional<BackendFailure> Supervisor::receive_reports(WorkerProcess& worker) {
  constexpr int kStartupTimeoutFactor = 6;  // nvmlInit takes many seconds with eight GPUs.
  const std::vector<std::string> arguments = worker_arguments_;
  Duration timeout = kStartupTimeoutFactor * timing_.timeout;
  Duration unresponsive_time{};
  while (!is_stopping_ && !worker.has_exited() && !is_released() &&
         arguments == worker_arguments_) {
    if (unresponsive_time > timeout) {
      return make_worker_failure(fmt::format(
          "no healthy device reported for {:g}s (see --accelerator.timeout)", to_seconds(timeout)));
    }
    const Time wait_start = Clock::now();
    wait_for_event(worker.socket(), worker.stderr_pipe());
    std::vector<Report> reports = worker.read_reports();
    const Time now = Clock::now();
    // A longer wait means that the exporter itself was stopped, which is not the worker's fault.
    unresponsive_time += std::min(now - wait_start, timing_.interval);
    for (Report& report : reports) {
      if (report.failure) return report.failure;
      // Any reading without a fault resets the timeout: a worker with a thread that is blocked in
      // the driver cannot be reaped, so killing it would also stop the readings of the other
      // devices.
      if (std::ranges::any_of(report.readings, [](const Reading& each) { return !each.fault; })) {
        timeout = 2 * timing_.timeout;
        unresponsive_time = {};
      }
      std::string source = std::move(report.source);
      registry_.add_report(std::move(report), now);
      if (kernel_log_ && state_ != kRunning) registry_.create_xid_series(backend_.common_xids);
      {
        const std::lock_guard lock(mutex_);
        source_ = std::move(source);
      }
      set_state(kRunning);
    }
    read_kernel_log();
    if (now - faults_logged_at_ >= timing_.interval) log_faults();
    apply_pending_settings();
  }
  return std::nullopt;
}

// Logs from this thread, because a fault may end before the exporter next calls diagnose().
void Supervisor::log_faults() {
  faults_logged_at_ = Clock::now();
  log_failures("accelerator", diagnose());
}

void Supervisor::wait_for_event(const Fd& socket, const Fd& stderr_pipe) const {
  pollfd events[] = {
      {stop_event_.get(), POLLIN}, {socket.get(), POLLIN}, {stderr_pipe.get(), POLLIN}};
  ::poll(events, std::size(events), static_cast<int>(to_seconds(timing_.interval) * 1000));
}

void Supervisor::set_state(State state, BackendFailure failure) {
  std::unique_lock lock(mutex_);
  const State previous_state = std::exchange(state_, state);
  failure_ = std::move(failure);
  state_changed_.notify_all();
  lock.unlock();  // A write to the log can block, and write_metrics() needs mutex_.
  if ((state == kReleased) != (previous_state == kReleased) && state != kStopped) {
    log::info(state == kReleased ? "release file exists; closed the accelerators"
                                 : "release file removed; reopening the accelerators",
              {{"backend", backend_.name}});
  }
}

void Supervisor::stop() {
  is_stopping_ = true;
  ::eventfd_write(stop_event_.get(), 1);
}

void Supervisor::wait_until_stopped(Time deadline) {
  std::unique_lock lock(mutex_);
  state_changed_.wait_until(lock, deadline, [&] { return state_ == kStopped; });
}

bool Supervisor::is_starting() const {
  const std::lock_guard lock(mutex_);
  return state_ == kStarting;
}

void Supervisor::write_metrics(Metrics& out) const {
  registry_.write_metrics(Clock::now(), out);
  const std::lock_guard lock(mutex_);
  const Label backend{"backend", backend_.name};
  out.declare_gauge("hwperf_accelerator_backend_up",
                    "Whether the backend's worker process is reporting.")
      .add({backend}, state_ == kRunning && !killed_at_);
  out.declare_gauge("hwperf_accelerator_backend_released",
                    "Whether the backend has closed its devices because the release file exists.")
      .add({backend}, state_ == kReleased);
  out.declare_counter("hwperf_accelerator_backend_failures_total",
                      "Worker processes that crashed, hung or could not use the library.")
      .add({backend}, failure_count_);
}

std::vector<Diagnostic> Supervisor::diagnose() const {
  const Time now = Clock::now();
  std::vector<Diagnostic> diagnostics = registry_.diagnose(now);
  const std::lock_guard lock(mutex_);
  Diagnostic backend{Diagnostic::kNote, fmt::format("{} backend", backend_.name)};
  const bool is_stuck = killed_at_ && now - *killed_at_ > Timing::from_settings(settings_).timeout;
  if (is_stuck || state_ == kFailed) {
    const auto failure = is_stuck ? make_worker_failure("it is stuck in the driver") : failure_;
    backend = {Diagnostic::kMissing, backend.subject, failure.detail, failure.remedy};
  } else if (state_ == kRunning) {
    backend = {Diagnostic::kOk, backend.subject, source_};
  } else if (state_ == kReleased) {
    backend.detail = "its devices are released";
    backend.remedy = fmt::format("Remove {} to reopen them.", settings_.get_text(kReleaseFile));
  } else if (state_ == kAbsent) {
    backend.detail = "its driver has been unloaded";
  } else {
    backend.detail = "its worker process has not reported yet";
    backend.remedy = "Initializing many devices can take a minute. Then see the kernel's log.";
  }
  if (state_ == kRunning && !kernel_log_error_.empty()) {
    diagnostics.push_back(
        {Diagnostic::kMissing, "Xid errors",
         kernel_log_error_ + ", so only the errors that the library reports are counted",
         "Give the exporter CAP_SYSLOG and access to the file that --accelerator.kernel-log "
         "names, or set that flag to an empty value."});
  }
  diagnostics.insert(diagnostics.begin(), std::move(backend));
  return diagnostics;
}

}  // namespace hwperf::accelerator

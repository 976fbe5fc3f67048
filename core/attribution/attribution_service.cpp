#include "core/attribution/attribution_service.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "core/base/log.h"
#include "core/host/pid_namespace.h"

namespace hwperf {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxRemovedCgroupCount = 1024;
// The sums in the BPF maps must not overflow on a node that nobody scrapes.
constexpr Duration kMaxReadInterval = 2min;
constexpr Duration kMinFlushInterval = 5ms;
// Between batches the ring buffer is drained, which must keep up with a burst of new cgroups.
constexpr size_t kClassificationBatchSize = 16;
constexpr Duration kMaxLoadBackoff = 1min;
// Also longer than a runtime takes to create a cgroup in every hierarchy.
constexpr Duration kCgroupWakeupInterval = 100ms;

Duration measure_cpu_time(const auto& function) {
  const Duration before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  function();
  return read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
}

}  // namespace

AttributionService::AttributionService(NodeCounters& counters, AttributionConfig config)
    : counters_(counters),
      config_(std::move(config)),
      events_(counters.plan().events),
      process_tracker_(config_.processes),
      estimator_(events_.get_sampled_count(), events_.exact_events),
      node_totals_(event_indexes().size()) {
  if (counters.plan().events.empty()) {
    last_failure_ = {"no_events", "none of the selected events is counted by CPU",
                     "add a software event, such as cpu-clock, to --event"};
    publish_snapshot();
    return;
  }
  wake_fd_ = Fd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wake_fd_) throw Error("cannot create an eventfd: {}", format_errno(errno));
  cpus_ = counters.get_selected_online_cpus();
  config_.processes.update_pids(config_.processes.read_pid_files());
  load_program();
  counters.start(this);
  thread_ = std::thread([this] { run_event_loop(); });
}

AttributionService::~AttributionService() {
  if (!thread_.joinable()) return;
  close();
  thread_.join();
}

void AttributionService::load_program() {
  load_backoff_ = std::clamp<Duration>(2 * load_backoff_, 1s, kMaxLoadBackoff);
  next_load_at_ = Clock::now() + load_backoff_;
  try {
    const auto mount = next_mount_ ? next_mount_ : find_cgroup_mount(config_.paths);
    if (!mount) {
      throw AttributionUnavailable(
          {"no_cgroups", config_.paths.cgroupfs + " holds neither cgroup v2 nor v1's cpuacct",
           "mount the host's cgroup tree, and name it with --path.cgroupfs"});
    }
    BpfProgramConfig config{.sampled_event_count = events_.get_sampled_count(),
                            .hierarchy_id = mount->hierarchy,
                            .watched_hierarchy_id = mount->unused_v1_hierarchy,
                            .tracks_processes = !config_.processes.names().empty(),
                            .budget_ratio = config_.budget_ratio};
    for (const size_t index : event_indexes()) {
      const Event& event = counters_.plan().events[index];
      config.is_software_event.push_back(event.kind == EventKind::kSoftware);
      config.term_counts.push_back(1 + event.encodings.front().added_configs.size());
    }
    std::unique_lock lock(mutex_);
    config.cpus = cpus_;
    lock.unlock();
    auto program =
        std::make_shared<BpfProgram>(std::move(config), Privileges::detect(config_.paths),
                                     std::bind_front(&AttributionService::handle_event, this));
    lock.lock();
    mount_ = next_mount_ = mount;
    lock.unlock();
    // The program reports changes from now on, so none falls between it and the scan.
    scan_cgroups_and_processes(*program);
    lock.lock();
    if (!is_stopping_) next_program_ = std::move(program);
    load_backoff_ = {};
    lost_event_count_ = 0;
  } catch (const AttributionUnavailable& failure) {
    const std::lock_guard lock(mutex_);
    last_failure_ = failure.unavailable_reason;
    // Without a program, the collectors' diagnostics report it.
    if (program_) {
      log::report_once(log::Level::kWarn, "a new CPU is not attributed",
                       {{"error", failure.what()}});
    }
  }
}

void AttributionService::scan_cgroups_and_processes(BpfProgram& program) {
  next_scan_at_ = Clock::now() + 1s;
  std::unique_lock lock(mutex_);
  cgroups_.begin_scan();
  lock.unlock();
  std::optional<CgroupPaths> paths = scan_cgroups(*mount_);
  lock.lock();
  needs_scan_ = !paths;
  cgroups_.finish_scan(std::move(paths), Clock::now());
  std::vector<uint64_t> ids = cgroups_.get_live_ids();
  lock.unlock();
  while (!ids.empty()) {
    const std::lock_guard batch_lock(mutex_);
    classify_next_batch(program, ids);
  }
  scan_processes(program);
}

// Sets the workload ids of the last few `cgroup_ids`, and removes them.
void AttributionService::classify_next_batch(BpfProgram& program,
                                             std::vector<uint64_t>& cgroup_ids) {
  for (size_t i = 0; i < kClassificationBatchSize && !cgroup_ids.empty(); ++i) {
    const uint64_t id = cgroup_ids.back();
    cgroup_ids.pop_back();
    const std::string* path = config_.resolver ? cgroups_.find_path(id) : nullptr;
    if (path != nullptr) program.set_workload_id(id, config_.resolver->get_workload_id(*path));
  }
}

// A change of next_mount_ makes run_due_tasks() load a program for that hierarchy.
void AttributionService::check_hierarchy() {
  const auto mount = find_replacement_mount(config_.paths, *next_mount_);
  if (!mount) return;
  log::info("workloads are now named from cgroup v1", {{"path", mount->path}});
  next_mount_ = mount;
  next_load_at_ = {};
}

void AttributionService::scan_processes(BpfProgram& program) {
  if (config_.processes.names().empty() || !is_in_host_pid_namespace(config_.paths.procfs)) return;
  // The second pass finds children that were forked before their parent had its mask.
  for (int pass = 0; pass < 2; ++pass) {
    const std::map<int, uint64_t> masks = config_.processes.scan(config_.paths);
    const std::lock_guard lock(mutex_);
    process_tracker_.add_masks(masks, program);
    needs_flush_ = true;
  }
}

std::shared_ptr<BpfProgram> AttributionService::get_program() {
  const std::lock_guard lock(mutex_);
  return program_;
}

std::shared_ptr<const AttributionSnapshot> AttributionService::get_snapshot() {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

std::vector<uint64_t> AttributionService::get_live_cgroup_ids() {
  const std::lock_guard lock(mutex_);
  std::vector<uint64_t> ids = cgroups_.get_live_ids();
  ids.push_back(CGROUP_ID_ROOT);
  return ids;
}

void AttributionService::activate(CounterStore& store) {
  std::vector<std::string> event_keys;
  for (const size_t index : event_indexes()) {
    event_keys.push_back(counters_.plan().events[index].get_store_key());
  }
  const std::lock_guard lock(mutex_);
  totals_.emplace(store, config_.processes.names(), event_keys);
  stored_matches_ = store.get_or_create<ProcessMatches>("process_matches");
  const ProcessMatches matches = std::exchange(*stored_matches_, {});
  if (program_ && !matches.empty()) {
    process_tracker_.add_matches(matches, *program_);
    for (const int cpu : cpus_) program_->flush(cpu);
  }
  publish_snapshot();
}

void AttributionService::deactivate() {
  const std::lock_guard lock(mutex_);
  if (program_ && stored_matches_) *stored_matches_ = process_tracker_.read_matches(*program_);
}

void AttributionService::close() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  program_ = next_program_ = nullptr;
  ::eventfd_write(wake_fd_.get(), 1);
}

void AttributionService::run_event_loop() {
  for (Time deadline;;) {
    std::unique_lock lock(mutex_);
    if (is_stopping_) return;
    pollfd fds[] = {{wake_fd_.get(), POLLIN}, {program_ ? program_->get_ringbuf_fd() : -1, POLLIN}};
    lock.unlock();
    const Duration remaining = std::max(Duration::zero(), deadline - Clock::now());
    const timespec timeout{remaining / 1s, (remaining % 1s).count()};
    // It fails while RLIMIT_NOFILE is below the number of descriptors.
    if (::ppoll(fds, 2, &timeout, nullptr) < 0) std::this_thread::sleep_for(100ms);
    if (eventfd_t count = 0; fds[0].revents != 0) ::eventfd_read(wake_fd_.get(), &count);
    try {
      deadline = run_due_tasks();
    } catch (const std::exception& error) {
      log::report_once(log::Level::kError, "the attribution thread failed",
                       {{"error", error.what()}});
      deadline = Clock::now() + 1s;
    }
  }
}

// Returns when the next task is due.
Time AttributionService::run_due_tasks() {
  std::unique_lock lock(mutex_);
  const Time now = Clock::now();
  Time deadline = now + kMaxReadInterval;
  // Runs `task` without mutex_. The next call then finds out whether it is needed again.
  const auto run_if_due = [&](bool is_needed, Time due_at, const auto& task) {
    if (!is_needed || is_stopping_) return;
    deadline = std::min(deadline, due_at);
    if (now < due_at) return;
    lock.unlock();
    task();
    lock.lock();
  };

  const bool is_program_current = program_ && program_->config().cpus == cpus_ &&
                                  program_->config().hierarchy_id == next_mount_->hierarchy;
  run_if_due(!is_program_current, next_load_at_, [&] {
    load_program();
    counters_.read(Clock::now());
  });
  if (!program_) return deadline;

  const bool is_rearm_due = rearm_at_ && now >= *rearm_at_;
  const bool checks_hierarchy = is_rearm_due && std::exchange(needs_hierarchy_check_, false);
  if (is_rearm_due) {
    rearm_at_.reset();
    program_->rearm_cgroup_wakeup();
  }
  program_->consume_events();
  deadline = std::min(deadline, rearm_at_.value_or(deadline));
  classify_next_batch(*program_, unclassified_ids_);
  if (!unclassified_ids_.empty()) deadline = now;
  const uint64_t lost_event_count = program_->get_lost_event_count();
  if (std::exchange(lost_event_count_, lost_event_count) != lost_event_count) {
    needs_scan_ = needs_hierarchy_check_ = true;
    deadline = *(rearm_at_ = now);
  }
  run_if_due(checks_hierarchy, now, [&] { check_hierarchy(); });
  run_if_due(needs_scan_, next_scan_at_, [&] {
    if (const auto program = get_program()) scan_cgroups_and_processes(*program);
  });
  run_if_due(needs_flush_, next_flush_at_, [&] {
    const std::lock_guard flush_lock(mutex_);
    needs_flush_ = false;
    if (!program_) return;
    const Duration cost = measure_cpu_time([&] {
      for (const int cpu : cpus_) program_->flush(cpu);
    });
    // However many CPUs there are to interrupt, this takes at most half a percent of one.
    next_flush_at_ = now + std::max(kMinFlushInterval, 200 * cost);
  });
  run_if_due(config_.processes.has_pid_files(), next_pid_files_at_, [&] {
    next_pid_files_at_ = now + 1s;
    const std::vector<int> pids = config_.processes.read_pid_files();
    std::unique_lock update_lock(mutex_);
    if (!config_.processes.update_pids(pids)) return;
    update_lock.unlock();
    if (const auto program = get_program()) scan_processes(*program);
  });
  run_if_due(std::exchange(needs_pod_name_refresh_, false) && config_.resolver, now,
             [&] { config_.resolver->refresh(now); });
  run_if_due(true, std::max(get_read_deadline(), next_read_at_), [&] {
    // With more active keys than ROW_COUNT_HIGH_WATERMARK, this takes at most 5% of a CPU.
    next_read_at_ = now + 20 * measure_cpu_time([&] { counters_.read(now); });
  });
  return deadline;
}

Time AttributionService::get_read_deadline() const {
  if (needs_read_ || process_tracker_.is_cache_half_full()) return read_at_;
  return read_at_ + (cgroups_.get_removed_count() > kMaxRemovedCgroupCount ? 1s : kMaxReadInterval);
}

void AttributionService::handle_event(const ringbuf_event& event, std::string_view arguments) {
  if (!rearm_at_ && (event.type == EVENT_CGROUP_CREATED || event.type == EVENT_V1_CGROUP_CREATED)) {
    rearm_at_ = Clock::now() + kCgroupWakeupInterval;
  }
  switch (event.type) {
    case EVENT_CGROUP_CREATED:
      cgroups_.add(event.id, event.parent, event.name);
      return unclassified_ids_.push_back(event.id);
    case EVENT_V1_CGROUP_CREATED:
      needs_hierarchy_check_ = true;
      return;
    case EVENT_CGROUP_REMOVED:
      needs_pod_name_refresh_ = true;
      return cgroups_.mark_removed(event.id, Clock::now());
    case EVENT_TASK_MOVED:
      needs_flush_ = true;
      return;
    case EVENT_NEW_PROGRAM:
      return process_tracker_.match_new_program(event, arguments, *program_);
    case EVENT_HIGH_WATERMARK:
      needs_read_ = true;
      return;
    default:
      return;
  }
}

void AttributionService::flush_cpu(int cpu, RawCounts& counts) {
  const std::lock_guard lock(mutex_);
  if (!program_) return;
  const auto flushed = program_->flush_and_swap_maps(cpu);
  for (size_t i = 0; i < flushed.size(); ++i) {
    const counter_state& counter = flushed[i];
    if (counter.flushed_count == COUNT_UNREADABLE) continue;
    counts[event_indexes()[i]] = {counter.flushed_count, counter.flushed_enabled_ns,
                                  counter.flushed_running_ns};
  }
}

void AttributionService::on_counters_changed(int cpu) {
  const std::lock_guard lock(mutex_);
  if (program_ && program_->is_enabled(cpu)) program_->disable_cpu(cpu);
}

void AttributionService::on_node_read(const CounterSnapshot& node,
                                      const std::map<int, CpuCounters>& cpus) {
  const std::lock_guard lock(mutex_);
  const Time now = read_at_ = Clock::now();
  // The thread must act on events that it did not consume itself.
  bool wakes_thread = program_ && program_->consume_events();
  needs_read_ = false;
  attribute_counts(node, now);
  cgroups_.erase_removed(now - 1s, [&](uint64_t id) {
    if (totals_ && config_.sink) config_.sink->remove_cgroup(id, now);
    if (program_) program_->erase_workload_id(id);
  });
  if (process_tracker_.is_cache_half_full()) {
    process_tracker_.clear_cache(*program_);
    wakes_thread = needs_scan_ = true;
  }

  if (next_program_) {
    if (snapshot_ && snapshot_->unavailable_reason) log::info("attribution has started");
    publish_snapshot();  // For the last counts of program_.
    if (totals_) totals_->reset_baselines();
    if (program_) {
      process_tracker_.add_matches(process_tracker_.read_matches(*program_), *next_program_);
      // It removes the cgroups of another hierarchy that program_ has reported since the last scan.
      wakes_thread = needs_scan_ = true;
    }
    program_ = std::move(next_program_);
  }
  wakes_thread |= std::exchange(cpus_, node.cpus) != node.cpus;
  enable_cpus(cpus);
  publish_snapshot();
  if (wakes_thread) ::eventfd_write(wake_fd_.get(), 1);
}

void AttributionService::attribute_counts(const CounterSnapshot& node, Time now) {
  std::vector<uint64_t> node_counts;
  for (size_t i = 0; i < node_totals_.size(); ++i) {
    const uint64_t total = node.events[event_indexes()[i]].since_start.count;
    node_counts.push_back(total - std::exchange(node_totals_[i], total));
  }
  const std::span<Row> rows = program_ ? program_->drain_rows() : std::span<Row>();
  for (Row& row : rows) {
    row.key.rule_mask = process_tracker_.resolve_mask(row.key.rule_mask);
    row.previous_key.rule_mask = process_tracker_.resolve_mask(row.previous_key.rule_mask);
  }
  // Cgroups' records were allocated in the order of their ids, so this order avoids cache misses.
  std::ranges::sort(rows, {}, [](const Row& row) { return row.key.cgroup_id; });

  const std::span<const Usage> usages = estimator_.attribute_interval(rows, node_counts, now);
  if (!totals_) return;
  std::vector<uint64_t> counts(kFirstEventIndex + node_counts.size());
  for (const Usage& usage : usages) {
    totals_->add_usage(usage);
    if (!config_.sink) continue;
    counts[kWaitIndex] = usage.wait_ns;
    counts[kCausedWaitIndex] = usage.caused_wait_ns;
    counts[kEstimatedTimeIndex] = usage.estimated_ns;
    std::ranges::copy(usage.counts, counts.begin() + kFirstEventIndex);
    const uint64_t id =
        usage.key.cgroup_id == CGROUP_ID_IDLE ? CGROUP_ID_ROOT : usage.key.cgroup_id;
    config_.sink->add_counts(id, cgroups_.find_path(id), counts);
  }
}

void AttributionService::publish_snapshot() {
  auto snapshot = std::make_shared<AttributionSnapshot>();
  snapshot->mount = mount_;
  for (size_t i = 0; i < config_.processes.names().size(); ++i) {
    snapshot->processes.push_back(
        {process_tracker_.has_matched(i), config_.processes.find_unavailable_reason(i)});
  }
  bool is_any_enabled = false;
  for (const int cpu : program_ ? program_->config().cpus : CpuList()) {
    const cpu_statistics statistics = program_->get_statistics(cpu);
    snapshot->cpus.push_back({cpu, statistics.switch_cost_ns, statistics.read_cost_ns});
    is_any_enabled |= program_->is_enabled(cpu);
  }
  if (!is_any_enabled) snapshot->unavailable_reason = last_failure_;
  if (totals_) totals_->update_snapshot(program_.get(), *snapshot);
  snapshot_ = std::move(snapshot);
}

// A CPU that stays disabled has no rows, so its counts are part of the estimator's remainder.
void AttributionService::enable_cpus(const std::map<int, CpuCounters>& cpus) {
  for (const auto& [cpu, counters] : cpus) {
    if (!program_ || !has_cpu(program_->config().cpus, cpu) || program_->is_enabled(cpu)) continue;
    std::vector<std::vector<int>> fds;
    for (const size_t index : event_indexes()) fds.push_back(counters.find_fds(index));
    try {
      program_->enable_cpu(cpu, fds);
    } catch (const AttributionUnavailable& failure) {
      last_failure_ = failure.unavailable_reason;
      log::report_once(log::Level::kWarn, "a CPU is not attributed", {{"error", failure.what()}});
    }
  }
}

}  // namespace hwperf

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "collectors/common_options.h"
#include "core/counters/pmu_probe.h"
#include "exporter/commands/measurement.h"
#include "exporter/commands/result_output.h"
#include "exporter/commands/stat/csv_output.h"
#include "exporter/commands/stat/output.h"
#include "exporter/commands/stat/request.h"
#include "exporter/commands/stat/selection.h"
#include "exporter/commands/stat/target.h"

namespace hwperf {
namespace {

constexpr Duration kMonitorInterval = std::chrono::milliseconds(100);

void set_tool_events(StatSample& sample, const std::optional<CpuUsage>& usage) {
  for (size_t i = 0; i < sample.events.size(); ++i) {
    Event& event = sample.events[i];
    if (!is_tool_event(event)) continue;
    Duration time = from_seconds(sample.elapsed_seconds);
    if (event.spec != "duration_time" && usage) {
      time = event.spec == "user_time" ? usage->user_time : usage->system_time;
    } else if (event.spec != "duration_time") {
      event.unavailable_reason = {"unsupported", "it is known only when a command has exited", ""};
    }
    const auto nanoseconds = static_cast<uint64_t>(time.count());
    sample.values[i] = {nanoseconds, nanoseconds, nanoseconds};
  }
}

class StatCommand {
 public:
  explicit StatCommand(const Invocation& invocation)
      : invocation_(invocation),
        request_(parse_stat_request(invocation)),
        paths_(options::get_paths(invocation.settings)),
        selection_(select_and_probe_events()),
        measurement_(invocation),
        targets_(open_targets()),
        output_(invocation.settings, get_default_stream()) {}

  int run() {
    if (request_.field_separator && !writes_to_stdout(invocation_.settings)) {
      output_.write(format_csv_file_header());
    }
    return request_.interval ? print_intervals(*request_.interval) : print_summary();
  }

 private:
  // As with time(1), a command's table goes to stderr, so that its stdout can be piped. perf's CSV
  // always does.
  std::FILE* get_default_stream() const {
    if (request_.field_separator) return stderr;
    return invocation_.json || invocation_.arguments.empty() ? stdout : stderr;
  }

  StatSelection select_and_probe_events() const {
    const Resolver resolver(Machine::detect(paths_));
    StatSelection selection = select_stat_events(resolver, invocation_.settings, request_);
    mark_uncountable_events(selection, PmuProbe(resolver.machine(), request_.cpus));
    return selection;
  }

  // Throws Error if no event can be counted, unless CSV can report each as <not supported>.
  std::deque<StatTarget> open_targets() const {
    std::deque<StatTarget> targets;
    const Event* reported_event = nullptr;
    bool is_any_available = false;
    for (const CgroupEvents& events : selection_.cgroups) {
      for (const Event& event : targets.emplace_back(request_, events, paths_).plan().events) {
        if (!event.unavailable_reason) {
          is_any_available = true;
        } else if (reported_event == nullptr ||
                   (is_unsupported(*reported_event->unavailable_reason) &&
                    !is_unsupported(*event.unavailable_reason))) {
          reported_event = &event;  // A missing permission blocks all events, so it comes first.
        }
      }
    }
    if (is_any_available) return targets;
    const UnavailableReason& reason = *reported_event->unavailable_reason;
    if (request_.field_separator && is_unsupported(reason)) return targets;
    throw Error("cannot count {}: {}", reported_event->spec, reason.format_message());
  }

  std::string describe_target() const {
    if (request_.target == StatRequest::kCommand) {
      return fmt::format("command {}", fmt::join(invocation_.arguments, " "));
    }
    if (request_.target == StatRequest::kProcesses) {
      return fmt::format("process {}", fmt::join(request_.pids, ","));
    }
    std::vector<std::string> names;
    for (const StatTarget& target : targets_) {
      names.push_back(!target.cgroup().empty() ? "cgroup " + target.cgroup()
                      : request_.cpus.empty()  ? "all CPUs"
                                               : "CPUs " + format_cpu_list(request_.cpus));
    }
    return fmt::format("{}", fmt::join(names, ", "));
  }

  // Returns false if the command cannot be run.
  bool start_run() {
    for (StatTarget& target : targets_) target.prepare_run();
    if (!measurement_.start()) return false;
    for (StatTarget& target : targets_) target.monitor(measurement_);
    return true;
  }

  Time get_timeout_deadline() const {
    return request_.timeout ? measurement_.start_time() + *request_.timeout : Time::max();
  }

  // Returns false if the measurement ends before `time`.
  bool wait_until(Time time) {
    while (measurement_.wait_until(std::min(time, Clock::now() + kMonitorInterval),
                                   targets_.front().pidfds())) {
      if (Clock::now() >= time) return true;
      for (StatTarget& target : targets_) target.monitor(measurement_);
    }
    return false;
  }

  void add_run(StatResult& result, Duration elapsed_time) {
    std::optional<CpuUsage> usage;
    if (!request_.interval) usage = measurement_.command_usage();
    if (usage && request_.target == StatRequest::kCommand) {
      result.user_seconds.add(to_seconds(usage->user_time));
      result.system_seconds.add(to_seconds(usage->system_time));
    }
    size_t index = 0;
    for (StatTarget& target : targets_) {
      for (auto& [cpu, sample] : target.read_samples(measurement_)) {
        sample.elapsed_seconds = to_seconds(elapsed_time);
        set_tool_events(sample, usage);
        if (index == result.summaries.size()) {
          const bool covers_whole_cores = request_.target == StatRequest::kCpus && !cpu &&
                                          request_.cpus.empty() && target.cgroup().empty();
          result.summaries.push_back({target.cgroup(), cpu, covers_whole_cores});
        }
        result.summaries[index++].add_run(sample);
      }
      result.user_space_only |= target.plan().narrowed_to_user_space;
      result.has_split_group |= target.plan().has_split_group;
      result.may_lack_threads |= target.may_lack_threads();
      result.has_uncounted_cpu_time |= target.has_uncounted_cpu_time();
    }
  }

  std::string format_csv(const StatResult& result) const {
    return format_stat_csv(result, selection_.rows,
                           {request_.field_separator.value_or(""), request_.run_count != 1});
  }

  int print_summary() {
    StatResult result{.target = describe_target()};
    for (long run = 0; request_.run_count == 0 || run < request_.run_count; ++run) {
      if (!start_run()) return measurement_.exit_status();
      const bool has_timed_out = wait_until(get_timeout_deadline());
      const Time end_time = Clock::now();
      const bool is_incomplete =
          measurement_.was_interrupted() ||
          (invocation_.arguments.empty() && !has_timed_out && end_time < measurement_.deadline());
      if (run == 0 || !is_incomplete) add_run(result, end_time - measurement_.start_time());
      measurement_.terminate_command();
      // The status is that of the first run that fails.
      if (result.exit_status == 0) result.exit_status = measurement_.exit_status();
      if (is_incomplete) break;
    }
    output_.write(request_.field_separator ? format_csv(result)
                  : invocation_.json       ? format_stat_json(result)
                                           : format_stat_text(result));
    return result.exit_status;
  }

  int print_intervals(Duration interval) {
    if (!start_run()) return measurement_.exit_status();
    const Time start_time = measurement_.start_time();
    Time previous = start_time;
    std::string printed_notes;
    for (long count = 1; true; ++count) {
      // Deadlines are multiples of `interval` from the start, so a late one causes no drift.
      const Time next = start_time + ((previous - start_time) / interval + 1) * interval;
      const bool is_running = wait_until(std::min(next, get_timeout_deadline()));
      const Time now = Clock::now();
      StatResult result{.time_seconds = to_seconds(now - start_time)};
      add_run(result, now - previous);
      previous = now;
      if (request_.field_separator) {
        output_.write(format_csv(result));
      } else if (invocation_.json) {
        output_.write(format_interval_json(result));
      } else {
        const std::string notes = format_stat_notes(result);
        if (notes != std::exchange(printed_notes, notes)) output_.write(notes);
        output_.write(format_interval_text(result, count == 1));
      }
      if (!is_running || count == request_.interval_count || now >= get_timeout_deadline()) break;
    }
    measurement_.terminate_command();
    return measurement_.exit_status();
  }

  const Invocation& invocation_;
  StatRequest request_;
  Paths paths_;
  StatSelection selection_;
  Measurement measurement_;
  std::deque<StatTarget> targets_;  // By element of selection_.cgroups.
  ResultOutput output_;
};

int run_stat(const Invocation& invocation) { return StatCommand(invocation).run(); }

}  // namespace

CommandSpec make_stat_command() {
  return {
      .name = "stat",
      .summary = "Count events (-e) for a command, processes, cgroups or CPUs, like perf stat",
      .details = "With -p, -G, -a or -C, a COMMAND only sets how long to count.",
      .arguments = "[--] [COMMAND...]",
      .options = list_stat_options(),
      .examples = {{"make -j8", "Count a command and its children"},
                   {"-e instructions,llc_misses -r 10 ./solver", "Count two events in ten runs"},
                   {"-p 4242 -I 1000", "Print a running process's counts every second"},
                   {"-G /system.slice --duration=10s", "Count a cgroup"}},
      .run = run_stat};
}

}  // namespace hwperf

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <iterator>

#include "collectors/common_options.h"
#include "collectors/library/options.h"
#include "core/base/descriptor_limit.h"
#include "core/counters/pmu_probe.h"
#include "core/host/perf_cgroup.h"
#include "core/host/pidfd.h"
#include "core/sampling/sampler.h"
#include "exporter/commands/formatting.h"
#include "exporter/commands/measurement.h"
#include "exporter/commands/report/functions.h"
#include "exporter/commands/report/output.h"
#include "exporter/commands/report/pod_cgroup.h"
#include "exporter/commands/result_output.h"

namespace hwperf {
namespace {

// A short run needs a higher frequency than the collector, and its overhead is brief.
constexpr uint64_t kReportFrequency = 3989;
constexpr size_t kReportRingBytes = 1 << 20;

constexpr Option kReportCgroup{"cgroup", Option::kText, "PATH", "",
                               "Sample this cgroup and its descendants"};
constexpr Option kReportPod{.name = "pod",
                            .placeholder = "NAMESPACE/NAME[/CONTAINER]",
                            .help = "Sample this pod of the node, or one of its containers",
                            .check = [](std::string_view name) { parse_pod_name(name); }};
constexpr Option kReportSymbols{"symbols", Option::kSwitch, "", "false",
                                "Break each library down by function"};

void check_report_usage(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const auto target_count = std::ranges::count(
      std::initializer_list<bool>{settings.is_set(options::kPid), settings.is_set(kReportCgroup),
                                  settings.is_set(kReportPod)},
      true);
  if (target_count > 1) throw Error("give only one of --pid, --cgroup and --pod");
  if (target_count == 0 && invocation.arguments.empty() && !settings.is_set(options::kDuration)) {
    throw Error(
        "report needs `-- COMMAND`, or --duration for the whole machine, or --pid, --cgroup or "
        "--pod. See --help.");
  }
}

// --sample has one event, and -e a list as in perf. A config file's `event` is what the exporter
// counts, so it is not sampled.
std::vector<std::string> list_sample_specs(const Invocation& invocation) {
  const Settings& flags = invocation.flags;
  if (!flags.is_set(options::kEvent)) return invocation.settings.get_list(options::kSample);
  std::vector<std::string> specs = flags.get_list(options::kSample);
  for (const std::string& list : flags.get_list(options::kEvent)) {
    for (const SpecGroup& group : parse_event_list(list)) {
      if (group.braced) {
        throw Error("report cannot sample a group; list the events of '{}' without braces", list);
      }
      const EventSpec& spec = group.members.front();
      specs.push_back(spec.name.empty() ? spec.text : spec.name + "=" + spec.text);
    }
  }
  return specs;
}

SamplingPlan make_sampling_plan(const Invocation& invocation, const Resolver& resolver) {
  const Settings& settings = invocation.settings;
  auto events = resolve_samples(resolver, list_sample_specs(invocation));
  PmuProbe probe(resolver.machine(), options::get_cpus(settings));
  for (SampledEvent& sampled : events) probe.mark_defect(sampled.event);
  SamplingPlan plan{
      .events = std::move(events),
      .scope = invocation.arguments.empty() ? SamplingPlan::kMachine : SamplingPlan::kNextCommand,
      .frequency = settings.is_set(options::kSampleFrequency)
                       ? static_cast<uint64_t>(settings.get_integer(options::kSampleFrequency))
                       : kReportFrequency,
      .cpus = options::get_cpus(settings),
      .ring_bytes = kReportRingBytes,
      .by_address = settings.is_on(kReportSymbols)};
  const Paths& paths = resolver.machine().paths;
  if (settings.is_set(options::kPid)) {
    plan.scope = SamplingPlan::kProcesses;
    plan.pids = options::get_pids(settings);
  } else if (settings.is_set(kReportCgroup) || settings.is_set(kReportPod)) {
    plan.scope = SamplingPlan::kCgroup;
    plan.cgroup_directory = find_perf_cgroup_directory(
        paths, settings.is_set(kReportPod)
                   ? find_pod_cgroup(paths, parse_pod_name(settings.get_text(kReportPod)))
                   : settings.get_text(kReportCgroup));
  }
  return plan;
}

// False without any `pidfds`.
bool have_all_exited(const std::vector<Fd>& pidfds) {
  return !pidfds.empty() && std::ranges::all_of(pidfds, [](const Fd& pidfd) {
    pollfd request{pidfd.get(), POLLIN};
    return ::poll(&request, 1, 0) > 0;
  });
}

void check_events_available(const Sampler& sampler) {
  for (const EventSampling& state : sampler.events()) {
    if (const auto& unavailable_reason = state.event.unavailable_reason) {
      throw Error("cannot sample {}: {}", state.event.spec, unavailable_reason->format_message());
    }
  }
}

// Sampling also ends once the processes of `pidfds` have exited.
void sample_until_end(Sampler& sampler, Measurement& measurement, const std::vector<Fd>& pidfds) {
  constexpr Duration kProgressInterval = std::chrono::milliseconds(250);
  const bool show_progress = ::isatty(STDERR_FILENO) != 0;
  Time next_progress = show_progress ? measurement.start_time() + kProgressInterval : Time::max();
  bool has_printed_progress = false;
  sampler.add_wakeup_fd(measurement.fd());
  for (const Fd& pidfd : pidfds) sampler.add_wakeup_fd(pidfd.get());
  while (!measurement.poll_for_end() && !have_all_exited(pidfds)) {
    sampler.wait(std::min(std::min(next_progress, measurement.deadline()) - Clock::now(),
                          sampler.get_drain_timeout()));
    sampler.drain();
    const Time now = Clock::now();
    if (now < next_progress) continue;
    next_progress = now + kProgressInterval;
    uint64_t samples = 0;
    for (const EventSampling& state : sampler.events()) samples += state.samples;
    const std::string duration_suffix =
        measurement.deadline() == Time::max()
            ? ""
            : fmt::format(" of {:g}",
                          to_seconds(measurement.deadline() - measurement.start_time()));
    // The final \r lets the command's own output overwrite the progress line.
    fmt::print(stderr, "\x1b[Ksampling: {:.1f}{} s, {} samples\r",
               to_seconds(now - measurement.start_time()), duration_suffix,
               fmt::group_digits(samples));
    has_printed_progress = true;
  }
  if (has_printed_progress) fmt::print(stderr, "\x1b[K");
}

int run_report(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  check_report_usage(invocation);
  Measurement measurement(invocation);
  const Resolver resolver(Machine::detect(options::get_paths(settings)));
  raise_descriptor_limit();
  const SamplingPlan plan = make_sampling_plan(invocation, resolver);
  std::vector<Fd> pidfds;
  std::ranges::transform(plan.pids, std::back_inserter(pidfds), open_pidfd);
  if (!invocation.arguments.empty()) pidfds.clear();  // The command sets the duration.
  Sampler sampler(plan, resolver.machine().paths);
  check_events_available(sampler);
  ResultOutput output(settings, stdout);

  if (!measurement.start()) return measurement.exit_status();
  sample_until_end(sampler, measurement, pidfds);
  const double seconds = to_seconds(Clock::now() - measurement.start_time());
  std::vector<DsoSampleCount> sample_counts = sampler.take();
  std::vector<std::string> notes =
      make_report_notes(sampler, sample_counts, !list_sample_specs(invocation).empty());
  sampler.stop();
  std::ranges::move(resolve_functions(sample_counts), std::back_inserter(notes));
  const Report report{sampler, sample_counts, std::move(notes), seconds, measurement.exit_status()};
  output.write(invocation.json ? format_report_json(report) : format_report_text(report));
  return measurement.exit_status();
}

}  // namespace

CommandSpec make_report_command() {
  return {
      .name = "report",
      .summary = "Sample an event (-e), and break it down by executable, library and function",
      .details =
          "Give a COMMAND, --pid, --cgroup or --pod, or only --duration for the whole machine.",
      .arguments = "[--] [COMMAND...]",
      .options = {&options::kPid, &kReportCgroup, &kReportPod, &kReportSymbols, &options::kDuration,
                  &options::kOutput},
      .examples = {{"-e cpu-clock -- ./server",
                    "Break down the CPU time of a command and its children"},
                   {"--symbols -p 4242 --duration=10s", "Sample a running process, by function"},
                   {"--pod=shop/cart-1 --duration=10s", "Sample a pod of this node"}},
      .run = run_report};
}

}  // namespace hwperf

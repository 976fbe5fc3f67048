#include "collectors/attributed_events.h"
#include "core/attribution/attribution_service.h"
#include "core/host/pid_namespace.h"

namespace hwperf {
namespace {

std::string format_rule(const Option::Mapping& mapping) {
  constexpr const char* kExpectedKeys =
      "an entry takes `name` and one of `regex`, `pid` and `pid_file`";
  const auto name = mapping.find("name");
  for (const auto& [key, value] : mapping) {
    if (key == "name") continue;
    if (key != "regex" && key != "pid" && key != "pid-file") {
      throw Error("unknown key '{}'; {}", key, kExpectedKeys);
    }
    if (name == mapping.end() || mapping.size() != 2) continue;
    if (name->second.find('=') != std::string::npos) throw Error("a name cannot have '=' in it");
    return fmt::format("{}={}{}", name->second, key == "regex" ? "" : key + ":", value);
  }
  throw Error("{}", kExpectedKeys);
}

size_t compile_rule(std::string_view rule) {
  ProcessMatcher matcher;
  matcher.add(rule);
  return matcher.get_regex_size();
}

constexpr Option kProcess{
    .name = "process",
    .kind = Option::kList,
    .placeholder = "NAME=REGEX",
    .help = "Count matching programs with their children; also NAME=pid:N, NAME=pid-file:PATH",
    .format_mapping = format_rule,
    .compile_regex = compile_rule};

class ProcessCollector final : public Collector {
 public:
  explicit ProcessCollector(Context& context)
      : context_(context), events_(context, "process", "by named process") {
    if (!context.settings().is_set(kProcess)) {
      throw Error("the process collector needs at least one --process=NAME=REGEX");
    }
    ProcessMatcher& rules = context.enable_attribution().processes;
    for (const std::string& rule : context.settings().get_list(kProcess)) rules.add(rule);
    names_ = rules.names();
  }

  void collect(Time scrape_started, Metrics& out) override {
    const auto node = context_.counters().read(scrape_started);
    const auto attribution = context_.attribution().get_snapshot();
    const auto exported = events_.write_status(*node, *attribution, out);
    // Outside the host's PID namespace, processes that were already running cannot be matched.
    if (!exported || !is_in_host_pid_namespace_) return;
    const std::vector<AttributionSnapshot::Process>& processes = attribution->processes;
    for (const auto& event : *exported) {
      Metrics::Family series = event.family->declare(out);
      for (size_t i = 0; i < names_.size(); ++i) {
        if (processes[i].unavailable_reason) continue;
        series.add({{"name", names_[i]}},
                   event.family->to_base_unit(processes[i].counts[event.index]));
      }
    }
  }

  std::vector<Diagnostic> diagnose() override {
    std::vector<Diagnostic> diagnostics = events_.diagnose();
    if (!is_in_host_pid_namespace_) {
      diagnostics.push_back({Diagnostic::kMissing, "processes",
                             "the exporter is outside the host's PID namespace",
                             "set hostPID: true (Docker: --pid=host)"});
      return diagnostics;
    }
    const auto attribution = context_.attribution().get_snapshot();
    for (size_t i = 0; i < names_.size() && !attribution->unavailable_reason; ++i) {
      diagnostics.push_back(describe_process(names_[i], attribution->processes[i]));
    }
    return diagnostics;
  }

 private:
  static Diagnostic describe_process(const std::string& name,
                                     const AttributionSnapshot::Process& process) {
    if (process.unavailable_reason)
      return Diagnostic::make_missing(name, *process.unavailable_reason);
    if (process.has_matched) return {Diagnostic::kOk, name, "a process has matched"};
    return {Diagnostic::kNote, name, "no process has matched yet",
            "if one runs, check the rule: a pattern sees a program's name without its directory"};
  }

  Context& context_;
  AttributedEvents events_;
  std::vector<std::string> names_;
  bool is_in_host_pid_namespace_ = is_in_host_pid_namespace(context_.paths().procfs);
};

}  // namespace

CollectorSpec describe_process_collector() {
  return {.name = "process",
          .summary = "The counted events for each named process",
          .turned_on_by = &kProcess,
          .options = {&kProcess},
          .create = [](Context& context) -> std::unique_ptr<Collector> {
            return std::make_unique<ProcessCollector>(context);
          }};
}

}  // namespace hwperf

#include "exporter/commands/doctor/doctor.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "collectors/common_options.h"
#include "core/base/descriptor_limit.h"
#include "exporter/commands/formatting.h"
#include "exporter/config/catalog.h"
#include "exporter/config/server_options.h"
#include "exporter/security/web_security.h"

namespace hwperf {
namespace {

constexpr Option kVerifyOption{
    "verify", Option::kSwitch, "", "",
    "Instead, check the portable events, or --event, on microbenchmarks with known counts"};

struct DoctorReport {
  std::vector<DoctorSection> sections;
  std::string summary;
};

PrivilegeNeeds find_privilege_needs(const RunningCollectors& running) {
  const auto has_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(running.entries, [&](const RunningCollectors::Entry& entry) {
      return std::ranges::count(names, entry.name) > 0;
    });
  };
  return {.counts_cpus = has_any({"pmu", "llc", "uncore", "workload", "process", "library"}),
          .loads_bpf = has_any({"workload", "process"}),
          .reads_processes = has_any({"process", "library"})};
}

bool can_count_own_process() {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr};
  attr.config = PERF_COUNT_SW_TASK_CLOCK;
  attr.exclude_kernel = 1;
  return static_cast<bool>(open_perf_event(PerfSystem::kernel(), attr, {.pid = 0}, -1));
}

Diagnostic describe_web_config(const std::string& file) {
  try {
    const WebSecurity security(file);
    const bool is_protected = security.uses_tls() || security.uses_passwords();
    return {is_protected ? Diagnostic::kOk : Diagnostic::kNote, file,
            fmt::format("TLS is {}, and passwords are {}", security.uses_tls() ? "on" : "off",
                        security.uses_passwords() ? "on" : "off")};
  } catch (const Error& error) {
    return {Diagnostic::kMissing, file, error.what(),
            "fix --web.config.file: the exporter does not start with it"};
  }
}

DoctorReport collect_diagnostics(const Settings& settings) {
  const RunningCollectors running = Catalog::instance().start_collectors(settings);
  const Machine& machine = running.context->resolver().machine();
  PmuProbe probe(machine, options::get_cpus(settings));
  const Privileges privileges = Privileges::detect(machine.paths);
  const PrivilegeNeeds needs = find_privilege_needs(running);
  std::vector<DoctorSection> sections = {
      {"machine", describe_machine(probe)},
      {"privileges", describe_privileges(privileges, needs)},
      {"region timer", describe_timer()},
      {"multiplexing", describe_multiplexing(*running.context, probe)}};
  if (const std::string file = settings.get_text(options::kWebConfigFile); !file.empty()) {
    sections.push_back({std::string(kWebConfigTitle), {describe_web_config(file)}});
  }
  const Time deadline = Clock::now() + std::chrono::seconds(15);
  for (const auto& [name, collector] : running.entries) {
    while (collector->is_starting() && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    sections.push_back({"collector " + name, collector->diagnose()});
  }
  return {sections, format_doctor_summary(sections, running.context->counters().plan().events,
                                          can_count_own_process(),
                                          list_missing_capability_names(privileges, needs))};
}

std::string format_doctor_text(const DoctorReport& report) {
  std::string text;
  std::vector<std::string> remedies;
  for (const auto& [title, diagnostics] : report.sections) {
    std::vector<TableRow> rows;
    for (const Diagnostic& diagnostic : diagnostics) {
      std::string detail = diagnostic.detail;
      if (!diagnostic.remedy.empty()) {
        detail += fmt::format(" [{}]", add_footnote(remedies, diagnostic.remedy));
      }
      rows.push_back({"", diagnostic.get_state_name(), diagnostic.subject, detail});
    }
    text += title + "\n" + format_table(rows, "llll") + "\n";
  }
  std::vector<TableRow> rows;
  rows.reserve(remedies.size());
  for (const std::string& remedy : remedies) {
    rows.push_back({"", fmt::format("[{}]", rows.size() + 1), remedy});
  }
  if (!rows.empty()) text += "remedies\n" + format_table(rows, "lll") + "\n";
  return text + report.summary + "\n";
}

std::string format_doctor_json(const DoctorReport& report) {
  nlohmann::ordered_json entries = nlohmann::ordered_json::array();
  for (const auto& [title, diagnostics] : report.sections) {
    for (const Diagnostic& diagnostic : diagnostics) {
      entries.push_back({{"section", title},
                         {"state", diagnostic.get_state_name()},
                         {"subject", diagnostic.subject},
                         {"detail", diagnostic.detail},
                         {"remedy", diagnostic.remedy}});
    }
  }
  return format_json({{"findings", entries}, {"summary", report.summary}});
}

int run_doctor(const Invocation& invocation) {
  raise_descriptor_limit();
  if (invocation.settings.is_on(kVerifyOption)) return run_verify(invocation);
  const DoctorReport report = collect_diagnostics(invocation.settings);
  fmt::print("{}", invocation.json ? format_doctor_json(report) : format_doctor_text(report));
  return 0;
}

}  // namespace

CommandSpec make_doctor_command() {
  return {
      .name = "doctor",
      .summary = "Check what works on this machine, why the rest does not, and what to change",
      .details = "Give it the exporter's flags and privileges. Its last line is the summary.",
      .options = {&kVerifyOption},
      .examples = {{"--config.file=/etc/hwperf-exporter/config.yml",
                    "Check a configuration on this machine"},
                   {"--event=default --event=topdown", "Check whether more events fit the PMU"},
                   {"--verify",
                    "Check that the counters are correct; the exit status is 1 if they are not"}},
      .run = run_doctor};
}

}  // namespace hwperf

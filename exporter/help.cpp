#include "exporter/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "core/base/text.h"
#include "exporter/config/catalog.h"

namespace hwperf {
namespace {

constexpr size_t kHelpWidth = 80;
constexpr size_t kFlagColumnWidth = 30;
constexpr size_t kCommandColumnWidth = 10;

constexpr std::string_view kIntroduction =
    R"(hwperf_exporter is a Prometheus exporter for CPU performance counters, cache
misses and accelerator time, by CPU, pod, process and library. Without a
command, it serves metrics.

Usage: hwperf_exporter [FLAG...]
  or:  hwperf_exporter doctor|list|stat|report|top [FLAG...] [ARGUMENT...]
)";

constexpr std::string_view kFlagSyntax =
    R"(A flag with "..." repeats. An empty value, as in --cpus=, means none. --no-NAME
turns a switch off. `hwperf_exporter COMMAND --help` has a command's own flags.
)";

constexpr Example kExporterExamples[] = {
    {"doctor", "Check what works on this machine"},
    {"", "Serve the default events at http://localhost:10977/metrics"},
    {"--event=default --event=topdown --process='web=^nginx$'",
     "Add the top-down events, and count nginx separately"},
    {"--path.rootfs=/host --web.config.file=web.yml",
     "Run in a container that has the host's root at /host, with TLS or passwords"}};

struct FlagGroup {
  std::string_view title;
  std::string_view prefixes;  // Of option names, separated by spaces.
};

// The last group takes every remaining option.
constexpr FlagGroup kFlagGroups[] = {{"Events", "event cpus pmu. perf-events-config path.pmu-"},
                                     {"Collectors", "collector."},
                                     {"Workloads and processes", "workload. process"},
                                     {"Sampling", "sample library."},
                                     {"Accelerators", "accelerator."},
                                     {"HTTP server", "web. collect."},
                                     {"Host paths", "path."},
                                     {"General", ""}};

const FlagGroup& find_flag_group(const Option& option) {
  return *std::find_if(
      std::begin(kFlagGroups), std::end(kFlagGroups) - 1, [&](const FlagGroup& group) {
        return std::ranges::any_of(split(group.prefixes, ' '), [&](std::string_view prefix) {
          return option.name.starts_with(prefix);
        });
      });
}

// Wraps `paragraph` in a column that starts at `column`: beside `line`, or below it if that is too
// wide.
std::string wrap_paragraph(std::string_view paragraph, size_t column, std::string line = "") {
  std::string text;
  bool needs_break = !line.empty() && line.size() >= column;
  for (const std::string_view word : split(paragraph, ' ')) {
    if (needs_break || line.size() + 1 + word.size() > kHelpWidth) {
      text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
      line.clear();
    }
    needs_break = false;
    line.resize(std::max(line.empty() ? 0 : line.size() + 1, column), ' ');
    line += word;
  }
  return text + line + "\n";
}

std::string format_help_entry(std::string_view term, std::string_view description, size_t column) {
  return wrap_paragraph(description, column, fmt::format("  {} ", term));
}

std::string format_flag_entry(const Option& option) {
  const bool is_on_by_default = option.kind == Option::kSwitch && !option.default_value.empty() &&
                                parse_switch(option.default_value);
  std::string term = fmt::format("--{}{}", is_on_by_default ? "[no-]" : "", option.name);
  if (!option.alias.empty()) {
    term = option.alias.starts_with("--") ? fmt::format("{}, {}", term, option.alias)
                                          : fmt::format("{}, {}", option.alias, term);
  }
  if (option.kind != Option::kSwitch) term += fmt::format("={}", option.placeholder);
  if (option.kind == Option::kList) term += " ...";
  std::string description(option.help);
  if (option.kind == Option::kSwitch ? is_on_by_default : !option.default_value.empty()) {
    description += fmt::format(" (default: {})", option.default_value);
  }
  return format_help_entry(term, description, kFlagColumnWidth);
}

std::string format_examples(std::string_view command, std::span<const Example> examples) {
  std::string text;
  for (const auto& [arguments, description] : examples) {
    std::string line = "hwperf_exporter";
    for (const std::string_view part : {command, arguments}) {
      if (!part.empty()) line += fmt::format(" {}", part);
    }
    text += wrap_paragraph(fmt::format("{}:", description), 2) + fmt::format("    {}\n", line);
  }
  return text;
}

std::string format_synopsis(const CommandSpec& command) {
  return fmt::format("hwperf_exporter {} [FLAG...]{}{}", command.name,
                     command.arguments.empty() ? "" : " ", command.arguments);
}

std::string format_description(const CommandSpec& command) {
  return wrap_paragraph(fmt::format("{}. {}", command.summary, command.details), 0);
}

std::string format_command_flags(const CommandSpec& command) {
  std::string text;
  for (const Option* option : command.options) text += format_flag_entry(*option);
  return text + format_flag_entry(kJsonOption);
}

}  // namespace

std::string format_help(const std::vector<CommandSpec>& commands) {
  std::string text = fmt::format("{}\nCommands:\n", kIntroduction);
  for (const CommandSpec& command : commands) {
    if (command.hidden) continue;
    text += format_help_entry(command.name, command.summary, kCommandColumnWidth);
  }
  text += fmt::format("\n{}", kFlagSyntax);
  std::vector<const Option*> options = Catalog::instance().options();
  options.insert(options.end(), kHelpOptions.begin(), kHelpOptions.end());
  for (const FlagGroup& group : kFlagGroups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Option* option : options) {
      if (&find_flag_group(*option) == &group) text += format_flag_entry(*option);
    }
  }
  return text + "\nExamples:\n" + format_examples("", kExporterExamples);
}

std::string format_command_help(const CommandSpec& command) {
  return fmt::format(
      "{}\nUsage: {}\n\nFlags:\n{}{}\nThe flags of `hwperf_exporter --help` work here too.\n\n"
      "Examples:\n{}",
      format_description(command), format_synopsis(command), format_command_flags(command),
      format_flag_entry(kHelpOption), format_examples(command.name, command.examples));
}

std::string format_long_help(const std::vector<CommandSpec>& commands) {
  std::string text = format_help(commands);
  for (const CommandSpec& command : commands) {
    if (command.hidden) continue;
    // help2man starts a section at a title between asterisks.
    text +=
        fmt::format("\n*Command {0}*\n\n{1}\n\n{2}\nFlags of {0}:\n{3}\nExamples of {0}:\n{4}",
                    command.name, format_synopsis(command), format_description(command),
                    format_command_flags(command), format_examples(command.name, command.examples));
  }
  return text;
}

}  // namespace hwperf

#pragma once

#include <limits>
#include <map>
#include <string>
#include <string_view>

namespace hwperf {

// One setting, declared once for both its flag (--a.b) and its key in the config file (a: {b: }).
struct Option {
  enum Kind { kSwitch, kText, kList, kInteger, kDuration };
  using Mapping = std::map<std::string, std::string>;

  std::string_view name;
  Kind kind = kText;
  std::string_view placeholder;  // In --help.
  std::string_view default_value;
  std::string_view help;
  double min = 0;  // In seconds for a duration.
  double max = std::numeric_limits<double>::max();
  // Optional validation beyond `kind`, `min` and `max`. Throws Error.
  void (*check)(std::string_view value) = nullptr;
  // Optional. Converts a YAML mapping to the flag's value syntax.
  std::string (*format_mapping)(const Mapping& mapping) = nullptr;
  std::string_view alias;  // A second flag name, as in perf or cAdvisor.
  // Whether an empty value turns off what the option names. Otherwise `default_value` applies.
  bool empty_disables = false;
  // Optional. The option whose value is the directory that `default_value`, a path, is under.
  const Option* default_root = nullptr;
  // Replaces `check` for a value with a regular expression, and returns its Regex::get_size().
  size_t (*compile_regex)(std::string_view value) = nullptr;
};

}  // namespace hwperf

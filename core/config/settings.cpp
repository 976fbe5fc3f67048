#include "core/config/settings.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"

namespace hwperf {
namespace {

constexpr size_t kMaxListValues = 4096;
// Bounds the time and memory for compiling: a short pattern such as \pL{200} takes megabytes.
constexpr size_t kMaxTotalRegexSize = 500'000;

long parse_integer(std::string_view text) {
  if (const auto number = parse_number<long>(text)) return *number;
  throw Error("'{}' is not an integer", text);
}

void check_value(const Option& option, std::string_view value) {
  const auto check_range = [&](double number, std::string_view unit) {
    if (!(number >= option.min)) throw Error("'{}' is below {}{}", value, option.min, unit);
    if (number > option.max) throw Error("'{}' is above {}{}", value, option.max, unit);
  };
  if (option.kind == Option::kSwitch) parse_switch(value);
  if (option.kind == Option::kInteger) check_range(static_cast<double>(parse_integer(value)), "");
  if (option.kind == Option::kDuration) check_range(to_seconds(parse_duration(value)), "s");
  if (option.check != nullptr) option.check(value);
}

}  // namespace

bool parse_switch(std::string_view text) {
  const std::string word = to_lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw Error("'{}' is neither true nor false", text);
}

Duration parse_duration(std::string_view text) {
  static const std::map<std::string, double> kUnits = {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6},
                                                       {"ms", 1e-3}, {"s", 1},     {"m", 60},
                                                       {"h", 3600},  {"d", 86400}};
  constexpr double kMaxSeconds = 365 * 86400.0;
  if (text == "0") return Duration::zero();
  double seconds = 0;
  std::string_view rest = text;
  do {
    const size_t digits = std::min(rest.find_first_not_of("0123456789."), rest.size());
    const size_t end = std::min(rest.find_first_of("0123456789.", digits), rest.size());
    const auto amount = parse_number<double>(rest.substr(0, digits));
    const auto unit = kUnits.find(to_lower_case(trim(rest.substr(digits, end - digits))));
    if (!amount || unit == kUnits.end()) {
      throw Error("'{}' is not a duration with a unit, such as 250ms, 10s or 5m", text);
    }
    seconds += *amount * unit->second;
    rest.remove_prefix(end);
  } while (!rest.empty());
  if (seconds > kMaxSeconds) throw Error("'{}' is longer than a year", text);
  return from_seconds(seconds);
}

void Settings::set(const Option& option, std::string_view value) {
  value = trim(value);
  if (!value.empty()) check_value(option, value);
  if (!value.empty() && option.compile_regex != nullptr) {
    total_regex_size_ += option.compile_regex(value);
    if (total_regex_size_ > kMaxTotalRegexSize) {
      throw Error("the regular expressions up to this one compile to more than {} instructions",
                  kMaxTotalRegexSize);
    }
  }
  std::vector<std::string>& values = values_[std::string(option.name)];
  if (option.kind != Option::kList) values.clear();
  if (value.empty()) return;
  if (values.size() == kMaxListValues) throw Error("more than {} values", kMaxListValues);
  values.emplace_back(value);
}

bool Settings::is_set(const Option& option) const {
  const auto entry = values_.find(option.name);
  return entry != values_.end() && !entry->second.empty();
}

void Settings::override_with(const Settings& other) {
  for (const auto& [name, values] : other.values_) values_[name] = values;
}

std::vector<std::string> Settings::get_list(const Option& option) const {
  const auto entry = values_.find(option.name);
  if (entry != values_.end() && (!entry->second.empty() || option.empty_disables)) {
    return entry->second;
  }
  if (option.default_value.empty()) return {};
  std::string root = option.default_root != nullptr ? get_text(*option.default_root) : "";
  root.erase(root.find_last_not_of('/') + 1);
  return {root.append(option.default_value)};
}

std::string Settings::get_text(const Option& option) const {
  const std::vector<std::string> values = get_list(option);
  return values.empty() ? "" : values.back();
}

bool Settings::is_on(const Option& option) const {
  const std::string value = get_text(option);
  return !value.empty() && parse_switch(value);
}

long Settings::get_integer(const Option& option) const { return parse_integer(get_text(option)); }

Duration Settings::get_duration(const Option& option) const {
  return parse_duration(get_text(option));
}

}  // namespace hwperf

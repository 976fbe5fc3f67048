#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"
#include "core/config/option.h"

namespace hwperf {

// The option values that were set explicitly. The getters return the default for any other.
class Settings {
 public:
  // Appends to a kList option, and replaces any other. An empty `value` means none: it adds nothing
  // to a list, leaves any other option unset, and still takes part in override_with(). Throws Error
  // if `value` is invalid or exceeds a limit.
  void set(const Option& option, std::string_view value);

  // Copies every option that is set in `other`. Lists are replaced, not merged.
  void override_with(const Settings& other);

  bool is_set(const Option& option) const;

  std::vector<std::string> get_list(const Option& option) const;
  std::string get_text(const Option& option) const;
  bool is_on(const Option& option) const;
  long get_integer(const Option& option) const;
  Duration get_duration(const Option& option) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  size_t total_regex_size_ = 0;
};

// "true", "yes", "on", "1" or their opposites, in any letter case. Throws Error.
bool parse_switch(std::string_view text);

// "250ms", "1.5s", "1m30s" or "0". Throws Error.
Duration parse_duration(std::string_view text);

}  // namespace hwperf

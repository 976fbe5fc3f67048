#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <system_error>

namespace hwperf {

// A failure whose message is written for the user and names the cause.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

inline std::string format_errno(int number) { return std::generic_category().message(number); }

}  // namespace hwperf

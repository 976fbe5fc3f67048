#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>

#include "core/base/error.h"

namespace hwperf {

inline constexpr size_t kMaxYamlBytes = size_t{256} << 10;

// Throws Error, naming the file, if it cannot be read or is too large.
std::string read_yaml_text(const std::string& path);

// Parses the single document in `text`. Throws Error with "`file`:LINE".
YAML::Node parse_yaml(const std::string& text, const std::string& file);

// Converts `key` to lower case, and _ to -.
std::string normalize_key(std::string_view key);

// "FILE:LINE: message".
Error make_yaml_error(const std::string& file, const YAML::Node& node, std::string_view message);

}  // namespace hwperf

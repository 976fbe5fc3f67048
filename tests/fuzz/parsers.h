#pragma once

#include <map>
#include <string>
#include <string_view>

namespace hwperf {

// Returns whether `input` was accepted. Aborts if the result violates an invariant.
using FuzzedParser = bool (*)(std::string_view input);

// Keyed by the name of the parser's directory in corpus/.
const std::map<std::string, FuzzedParser>& get_fuzzed_parsers();

}  // namespace hwperf

#pragma once

#include <string>
#include <string_view>

namespace hwperf {

inline constexpr size_t kMaxLabelValueBytes = 256;

// Replaces each byte that is not UTF-8 with \xNN.
std::string escape_invalid_utf8(std::string_view text);

// Returns the label value for a name from the machine. Use it as the series' key too, so that two
// names with the same label share a series. It is valid UTF-8. A longer result
// than kMaxLabelValueBytes has its middle replaced by a hash of the name, which keeps it distinct.
std::string make_label_value(std::string_view name);

}  // namespace hwperf

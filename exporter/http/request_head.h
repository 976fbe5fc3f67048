#pragma once

#include <string>

namespace hwperf {

constexpr size_t kMaxRequestHeadSize = 16 << 10;

enum class HeadStatus { kIncomplete, kComplete, kInvalid };

// Finds where the first request's head, its request line and header fields, ends in `input`.
// CivetWeb parses it afterwards. With kComplete, the head has moved from `input` to `head`, where
// it ends in CRLF CRLF and has its target in origin-form. kInvalid is for a head that exceeds
// kMaxRequestHeadSize or does not begin with a letter.
HeadStatus extract_request_head(std::string& input, std::string& head);

}  // namespace hwperf

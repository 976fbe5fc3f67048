#include "exporter/http/request_head.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "core/base/text.h"

namespace hwperf {
namespace {

// The offset after the first empty line, or npos. A line may end in a bare LF (RFC 9112, 2.2).
size_t find_head_end(std::string_view text) {
  for (size_t end = text.find('\n'); end != text.npos; end = text.find('\n', end + 1)) {
    if (text.substr(end).starts_with("\n\n")) return end + 2;
    if (text.substr(end).starts_with("\n\r\n")) return end + 3;
  }
  return text.npos;
}

// CivetWeb drops an absolute-form request unless it names CivetWeb's own port.
void convert_to_origin_form(std::string& head) {
  const size_t separator = head.find_first_of(" \r\n");
  if (head[separator] != ' ') return;
  const size_t target = separator + 1;
  const std::string prefix = to_lower_case(std::string_view(head).substr(target, 8));
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!prefix.starts_with(scheme)) continue;
    const size_t path = head.find_first_of("/? \r\n", target + scheme.size());
    head.replace(target, path - target, head[path] == '/' ? "" : "/");
  }
}

}  // namespace

HeadStatus extract_request_head(std::string& input, std::string& head) {
  input.erase(0, input.find_first_not_of("\r\n"));
  if (input.empty()) return HeadStatus::kIncomplete;
  // A client that starts a TLS handshake would send no empty line.
  if (std::isalpha(static_cast<unsigned char>(input[0])) == 0) return HeadStatus::kInvalid;
  const size_t end = find_head_end(std::string_view(input).substr(0, kMaxRequestHeadSize));
  if (end == std::string::npos) {
    return input.size() < kMaxRequestHeadSize ? HeadStatus::kIncomplete : HeadStatus::kInvalid;
  }
  head.assign(input, 0, input.find_last_not_of("\r\n", end - 1) + 1);
  head += "\r\n\r\n";
  input.erase(0, end);
  convert_to_origin_form(head);
  return HeadStatus::kComplete;
}

}  // namespace hwperf

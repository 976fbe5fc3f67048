#include "core/base/label_value.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace hwperf {
namespace {

// FNV-1a. Unlike std::hash it is the same in every build, so a series keeps its label.
uint64_t hash_name(std::string_view name) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace

std::string escape_invalid_utf8(std::string_view text) {
  std::string value;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = get_utf8_length(rest);
    value += length > 0 ? std::string(rest.substr(0, length))
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(rest[0]));
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return value;
}

std::string make_label_value(std::string_view name) {
  std::string value = escape_invalid_utf8(name);
  if (value.size() <= kMaxLabelValueBytes) return value;

  const std::string middle = fmt::format("~{:016x}~", hash_name(name));
  size_t head_end = (kMaxLabelValueBytes - middle.size()) / 2;
  size_t tail_start = value.size() - head_end;
  const auto is_continuation = [&](size_t index) { return (value[index] & 0xc0) == 0x80; };
  while (is_continuation(head_end)) --head_end;
  while (is_continuation(tail_start)) ++tail_start;
  return value.substr(0, head_end) + middle + value.substr(tail_start);
}

}  // namespace hwperf

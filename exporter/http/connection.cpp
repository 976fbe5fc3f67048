#include "exporter/http/connection.h"

#include <algorithm>

namespace hwperf {

IoStatus OutgoingMessage::write_to(Stream& stream) {
  const auto text = body ? body->read_text() : nullptr;
  if (body && !text) return IoStatus::kClosed;
  const std::string_view body_bytes = text ? *text : std::string_view();
  IoStatus status = IoStatus::kDone;
  while (status == IoStatus::kDone && sent_size < head.size() + body_bytes.size()) {
    const size_t head_offset = std::min(sent_size, head.size());
    status = stream.write_some(std::string_view(head).substr(head_offset),
                               body_bytes.substr(sent_size - head_offset), sent_size);
  }
  return status;
}

}  // namespace hwperf

#include "core/sampling/perf_ring_buffer.h"

#include <climits>
#include <cstring>

namespace hwperf {

PerfRingBuffer::PerfRingBuffer(perf_event_mmap_page& control)
    : control_(&control),
      data_(reinterpret_cast<const char*>(&control) + control.data_offset, control.data_size),
      position_(control.data_tail),
      head_(position_) {}

uint64_t PerfRingBuffer::read_head() const {
  return __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
}

void PerfRingBuffer::load_head() {
  head_ = read_head();
  check_overflow(head_, control_->data_tail);
}

std::string_view PerfRingBuffer::front() {
  if (position_ == head_) return {};
  // Records are multiples of eight bytes long, so a header never wraps.
  const size_t offset = position_ & (data_.size() - 1);
  perf_event_header header{};
  std::memcpy(&header, data_.data() + offset, sizeof header);
  front_bytes_ = header.size;
  if (front_bytes_ == 0 || front_bytes_ % sizeof header != 0 || front_bytes_ > head_ - position_) {
    // The record boundaries are lost: return only the header, and skip to head_.
    front_bytes_ = head_ - position_;
    return data_.substr(offset, sizeof header);
  }
  const std::string_view record = data_.substr(offset, front_bytes_);
  if (record.size() == front_bytes_) return record;
  return wrapped_record_.assign(record).append(data_.substr(0, front_bytes_ - record.size()));
}

void PerfRingBuffer::pop() { position_ += front_bytes_; }

void PerfRingBuffer::release() {
  const uint64_t old_tail = control_->data_tail;
  if (position_ == old_tail) return;
  __atomic_store_n(&control_->data_tail, position_, __ATOMIC_SEQ_CST);
  check_overflow(read_head(), old_tail);
}

void PerfRingBuffer::check_overflow(uint64_t head, uint64_t tail) {
  constexpr uint64_t kMaxRecordBytes = PATH_MAX + 128;
  if (head - tail + kMaxRecordBytes > data_.size()) overflow_position_ = head;
}

}  // namespace hwperf

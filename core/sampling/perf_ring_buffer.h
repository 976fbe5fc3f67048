#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace hwperf {

// The consumer of a perf mmap ring buffer. Positions are byte offsets that never wrap.
class PerfRingBuffer {
 public:
  // `control` has the offset and size of the data area.
  explicit PerfRingBuffer(perf_event_mmap_page& control);

  uint64_t position() const { return position_; }
  uint64_t read_head() const;

  // Makes the records up to the current data_head readable.
  void load_head();

  // The record at the position, valid until pop(); empty if there is none.
  std::string_view front();
  void pop();

  // Advances data_tail past the popped records.
  void release();

  // The kernel reports an overflow only with the next record that fits, which may be much later.
  // This is true from the last record before a possible overflow until the next one is popped.
  bool is_at_overflow() const { return position_ == overflow_position_; }

 private:
  void check_overflow(uint64_t head, uint64_t tail);

  perf_event_mmap_page* control_;
  std::string_view data_;
  uint64_t position_;
  uint64_t head_;
  uint64_t overflow_position_ = UINT64_MAX;
  size_t front_bytes_ = 0;
  std::string wrapped_record_;  // A record that wraps around the end.
};

}  // namespace hwperf

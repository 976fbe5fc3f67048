#include "core/counters/user_read.h"

#include <array>
#include <atomic>
#include <utility>

namespace hwperf {
namespace {

#ifdef __aarch64__

constexpr uint64_t kUserAccessBit = 2;  // The PMU's `rdpmc` term, in config1.

template <size_t kIndex>
uint64_t read_event_register() {
  uint64_t value = 0;
  asm volatile("mrs %0, pmevcntr%c1_el0" : "=r"(value) : "i"(kIndex));
  return value;
}

uint64_t read_cycle_register() {
  uint64_t value = 0;
  asm volatile("mrs %0, pmccntr_el0" : "=r"(value));
  return value;
}

// The register number is encoded in the instruction, so each register has a function.
template <size_t... kIndexes>
constexpr auto make_register_readers(std::index_sequence<kIndexes...> /*indexes*/) {
  return std::array<uint64_t (*)(), 32>{read_event_register<kIndexes>..., read_cycle_register};
}

bool read_hardware_counter(uint32_t index, uint64_t& value) {
  static constexpr auto kReaders = make_register_readers(std::make_index_sequence<31>());
  if (index >= kReaders.size()) return false;
  value = kReaders[index]();
  return true;
}

uint64_t read_time_counter() {
  uint64_t value = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(value));
  return value;
}

#else

constexpr uint64_t kUserAccessBit = 0;  // Mapping the control page is enough.

bool read_hardware_counter(uint32_t index, uint64_t& value) {
  // Intel's top-down events share one register of ratios, which only the kernel converts to counts.
  constexpr uint32_t kTopdownMetricsBit = 1U << 29;
  if ((index & kTopdownMetricsBit) != 0) return false;
  __builtin_ia32_lfence();
  value = __builtin_ia32_rdpmc(static_cast<int>(index));
  __builtin_ia32_lfence();
  return true;
}

uint64_t read_time_counter() { return __builtin_ia32_rdtsc(); }

#endif

uint64_t get_ns_since_page_update(const volatile perf_event_mmap_page& page) {
  uint64_t ticks = read_time_counter();
  if (page.cap_user_time_short) {
    ticks = page.time_cycles + ((ticks - page.time_cycles) & page.time_mask);
  }
  return page.time_offset +
         static_cast<uint64_t>(__uint128_t{ticks} * page.time_mult >> page.time_shift);
}

}  // namespace

void request_user_reads(perf_event_attr& attr) { attr.config1 |= kUserAccessBit; }

CounterValue to_counter_value(const UserReadState& state) {
  // Sign-extend the counter from counter_bits.
  const unsigned unused_bits = 64 - state.counter_bits;
  const int64_t counter = static_cast<int64_t>(state.counter << unused_bits) >> unused_bits;
  return {static_cast<uint64_t>(state.offset) + static_cast<uint64_t>(counter),
          state.enabled_ns + state.ns_since_update, state.running_ns + state.ns_since_update};
}

bool read_in_user_space(const volatile perf_event_mmap_page& page, CounterValue& value) {
  UserReadState state;
  // A seqlock: the kernel updates the page only while this thread is interrupted.
  for (uint32_t lock = page.lock;; lock = page.lock) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const uint32_t index = page.index;
    if (!page.cap_user_rdpmc || index == 0) return false;
    state = {page.offset, 0, page.pmc_width, page.time_enabled, page.time_running};
    if (page.cap_user_time) {
      state.ns_since_update = get_ns_since_page_update(page);
    } else if (state.enabled_ns != state.running_ns) {
      return false;  // Scaling needs up-to-date times.
    }
    if (!read_hardware_counter(index - 1, state.counter)) return false;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (page.lock == lock) break;
  }
  value = to_counter_value(state);
  return true;
}

}  // namespace hwperf

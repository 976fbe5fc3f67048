#pragma once

#include <cstdint>

namespace hwperf {

// An event's count, time_enabled and time_running.
struct CounterValue {
  uint64_t count = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;

  // time_running / time_enabled, at most 1.
  double get_running_ratio() const {
    if (running_ns >= enabled_ns) return 1;
    return static_cast<double>(running_ns) / static_cast<double>(enabled_ns);
  }

  CounterValue& operator+=(const CounterValue& other) {
    count += other.count;
    enabled_ns += other.enabled_ns;
    running_ns += other.running_ns;
    return *this;
  }
};

// Returns `after` - `before`, with the count scaled by time_enabled / time_running. Scaling each
// delta, not the lifetime count, keeps a total monotonic.
inline CounterValue get_scaled_delta(const CounterValue& before, const CounterValue& after) {
  // Modular, since an energy count wraps around within months. A decrease yields 0.
  const auto subtract = [](uint64_t from, uint64_t to) {
    return to - from > INT64_MAX ? 0 : to - from;
  };
  CounterValue delta{subtract(before.count, after.count),
                     subtract(before.enabled_ns, after.enabled_ns),
                     subtract(before.running_ns, after.running_ns)};
  if (delta.running_ns > 0 && delta.running_ns < delta.enabled_ns) {
    delta.count =
        static_cast<uint64_t>(__uint128_t{delta.count} * delta.enabled_ns / delta.running_ns);
  }
  return delta;
}

}  // namespace hwperf

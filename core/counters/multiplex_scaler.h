#pragma once

#include <utility>

#include "core/base/clock.h"
#include "core/counters/scaling.h"

namespace hwperf {

// Tracks the read intervals in which a multiplexed event was enabled but never ran. They have no
// count to scale, so a short wait is carried into the next interval in which the event runs. A wait
// of kStarvationThreshold or more is starvation, and is not extrapolated.
class MultiplexScaler {
 public:
  static constexpr Duration kStarvationThreshold = std::chrono::milliseconds(250);

  // Takes one interval's times, summed over `cpu_count` CPUs. Returns the enabled time of earlier
  // intervals that this interval's count must be extrapolated over.
  uint64_t add_interval(const CounterValue& delta, size_t cpu_count = 1) {
    if (delta.running_ns > 0) {
      const uint64_t waiting_ns = std::exchange(waiting_ns_, 0);
      return std::exchange(is_starved_, false) ? 0 : waiting_ns;
    }
    waiting_ns_ += delta.enabled_ns;
    is_starved_ = Duration(waiting_ns_ / cpu_count) >= kStarvationThreshold;
    return 0;
  }

  uint64_t waiting_ns() const { return waiting_ns_; }
  bool is_starved() const { return is_starved_; }

 private:
  uint64_t waiting_ns_ = 0;  // time_enabled since the event last ran.
  bool is_starved_ = false;
};

}  // namespace hwperf

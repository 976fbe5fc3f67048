#pragma once

#include <cstdint>
#include <optional>
#include <utility>

namespace hwperf {

// With multiplexing, a short call can lie entirely outside an event's time slice (running_ratio ==
// 0), and then has no count to scale. For totals, such a call is estimated as the mean of the fully
// counted calls in the latest time slice.
class UncountedCallEstimator {
 public:
  // Call this for each call in order. Returns the estimate to add to the total besides `count`.
  uint64_t record_call(uint64_t count, double running_ratio) {
    if (running_ratio == 0) {
      ++pending_call_count_;
      has_slice_ended_ = true;
    } else if (running_ratio == 1) {
      if (std::exchange(has_slice_ended_, false)) count_sum_ = full_call_count_ = 0;
      count_sum_ += count;
      ++full_call_count_;
    } else {
      // A scaled count is inaccurate, so it is used only until some call is fully counted.
      last_partial_count_ = count;
      return 0;
    }
    return pending_call_count_ == 0 ? 0 : estimate_pending_calls();
  }

 private:
  uint64_t estimate_pending_calls() {
    if (full_call_count_ == 0 && !last_partial_count_) return 0;
    const double mean = full_call_count_ > 0 ? static_cast<double>(count_sum_) /
                                                   static_cast<double>(full_call_count_)
                                             : static_cast<double>(*last_partial_count_);
    fraction_ += mean * static_cast<double>(std::exchange(pending_call_count_, 0));
    const auto estimate = static_cast<uint64_t>(fraction_);
    fraction_ -= static_cast<double>(estimate);
    return estimate;
  }

  uint64_t count_sum_ = 0;  // Over the fully counted calls of the latest time slice.
  uint64_t full_call_count_ = 0;
  std::optional<uint64_t> last_partial_count_;
  bool has_slice_ended_ = false;
  uint64_t pending_call_count_ = 0;
  double fraction_ = 0;  // Rounding remainder, carried into the next estimate.
};

}  // namespace hwperf

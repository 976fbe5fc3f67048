#include "core/attribution/count_distribution.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hwperf {

void fit_estimates(std::span<Estimate> estimates, double total) {
  // Each pass either reaches the total or takes at least one value to its bound.
  constexpr int kMaxPassCount = 32;
  for (int pass = 0; pass < kMaxPassCount; ++pass) {
    double error = total;
    for (const Estimate& estimate : estimates) error -= estimate.value;
    const auto can_move = [error](const Estimate& estimate) {
      return error > 0 ? estimate.value < estimate.max_value : estimate.value > 0;
    };
    double variance = 0;
    for (const Estimate& estimate : estimates) {
      if (can_move(estimate)) variance += estimate.variance;
    }
    if (std::abs(error) < 0.01 || variance <= 0) return;
    for (Estimate& estimate : estimates) {
      if (!can_move(estimate)) continue;
      estimate.value = std::clamp(estimate.value + error * (estimate.variance / variance), 0.0,
                                  estimate.max_value);
    }
  }
}

uint64_t round_to_counts(std::span<const double> values, uint64_t total,
                         std::span<uint64_t> counts) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  const double scale = sum > static_cast<double>(total) ? static_cast<double>(total) / sum : 1;
  double cumulative_value = 0;
  uint64_t cumulative_count = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    cumulative_value += values[i] * scale;
    const uint64_t rounded = std::min(total, static_cast<uint64_t>(std::round(cumulative_value)));
    counts[i] = rounded - cumulative_count;
    cumulative_count = rounded;
  }
  return total - cumulative_count;
}

}  // namespace hwperf

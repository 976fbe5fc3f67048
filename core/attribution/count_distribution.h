// Arithmetic that makes estimates sum to a known total.
#pragma once

#include <cstdint>
#include <span>

namespace hwperf {

struct Estimate {
  double value = 0;
  double variance = 0;
  double max_value = 0;
};

// Moves each value, in proportion to its variance and within [0, max_value], toward a sum of
// `total`. The sum stays below `total` if the max_values do not reach it.
void fit_estimates(std::span<Estimate> estimates, double total);

// Rounds `values` into `counts` without changing their sum, after scaling them down if that sum
// exceeds `total`. A value of 0 stays 0. Returns `total` minus the sum of `counts`.
uint64_t round_to_counts(std::span<const double> values, uint64_t total,
                         std::span<uint64_t> counts);

}  // namespace hwperf

#pragma once

#include <algorithm>
#include <vector>

namespace hwperf {

// The lower median, which is always an element of `values`. `values` must not be empty.
template <typename Value>
Value compute_median(std::vector<Value> values) {
  const auto position = values.begin() + (values.size() - 1) / 2;
  std::nth_element(values.begin(), position, values.end());
  return *position;
}

}  // namespace hwperf

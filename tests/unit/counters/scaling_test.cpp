#include "core/counters/scaling.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace hwperf {
namespace {

TEST(Scaling, ScalesEachDeltaSoThatTheTotalIsMonotonic) {
  const CounterValue first{1000, 1'000'000'000, 500'000'000};
  const CounterValue second{1010, 2'000'000'000, 1'500'000'000};
  CounterValue total = get_scaled_delta({}, first);
  EXPECT_EQ(total.count, 2000);
  total += get_scaled_delta(first, second);
  EXPECT_EQ(total.count, 2010);
}

TEST(Scaling, AddsNothingWhileTheEventDoesNotRun) {
  const CounterValue delta = get_scaled_delta({500, 10, 10}, {500, 90, 10});
  EXPECT_EQ(delta.count, 0);
  EXPECT_EQ(delta.enabled_ns, 80);
  EXPECT_EQ(delta.get_running_ratio(), 0);
}

TEST(Scaling, AYearOfCyclesDoesNotOverflow) {
  constexpr uint64_t kYearNs = 365ULL * 86400 * 1'000'000'000;
  EXPECT_EQ(get_scaled_delta({}, {2 * kYearNs, kYearNs, kYearNs / 2}).count, 4 * kYearNs);
}

RC_GTEST_PROP(Scaling, TheScaledCountIsAtLeastTheRawCount,
              (uint32_t count, uint32_t enabled, uint32_t running)) {
  RC_ASSERT(get_scaled_delta({}, {count, enabled, running}).count >= count);
}

}  // namespace
}  // namespace hwperf

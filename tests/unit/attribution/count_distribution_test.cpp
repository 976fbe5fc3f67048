#include "core/attribution/count_distribution.h"

#include <gtest/gtest.h>

#include <random>

namespace hwperf {
namespace {

TEST(FitEstimates, TheErrorIsDividedByVariance) {
  Estimate estimates[] = {{100, 1, 1000}, {100, 3, 1000}, {100, 0, 1000}};
  fit_estimates(estimates, 340);
  EXPECT_DOUBLE_EQ(estimates[0].value, 110);
  EXPECT_DOUBLE_EQ(estimates[1].value, 130);
  EXPECT_DOUBLE_EQ(estimates[2].value, 100);
}

TEST(FitEstimates, ReachesAnyTotalThatTheBoundsAllow) {
  std::mt19937 generator(1);
  std::lognormal_distribution<> magnitude(3, 3);
  for (int iteration = 0; iteration < 1000; ++iteration) {
    std::vector<Estimate> estimates(1 + generator() % 200);
    double max_total = 0;
    for (Estimate& estimate : estimates) {
      estimate = {magnitude(generator), magnitude(generator)};
      max_total += estimate.max_value = estimate.value + magnitude(generator);
    }
    const double total = std::uniform_real_distribution<>(0, 1.2)(generator) * max_total;
    fit_estimates(estimates, total);
    double sum = 0;
    for (const Estimate& estimate : estimates) {
      ASSERT_TRUE(estimate.value >= 0 && estimate.value <= estimate.max_value);
      sum += estimate.value;
    }
    ASSERT_NEAR(sum, std::min(total, max_total), 0.02) << iteration;
  }
}

TEST(RoundToCounts, KeepsTheSumAndTheZeros) {
  std::vector<uint64_t> counts(4);
  EXPECT_EQ(round_to_counts({{0.4, 0, 0.4, 1.2}}, 5, counts), 3);
  EXPECT_EQ(counts, (std::vector<uint64_t>{0, 0, 1, 1}));
  EXPECT_EQ(round_to_counts({{10, 0, 30, 60}}, 10, counts), 0);
  EXPECT_EQ(counts, (std::vector<uint64_t>{1, 0, 3, 6}));
}

}  // namespace
}  // namespace hwperf

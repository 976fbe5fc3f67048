#include "exporter/security/rate_limiter.h"

#include <gtest/gtest.h>

namespace hwperf {
namespace {

using namespace std::chrono_literals;

int take_all_tokens(RateLimiter& limiter, const RateLimit& limit, Duration time) {
  int count = 0;
  while (limiter.take_token(limit, Time(time))) ++count;
  return count;
}

TEST(RateLimiter, StartsFullAndGainsOneTokenEachIntervalUpToTheBurst) {
  RateLimiter limiter;
  const RateLimit limit{2s, 3};
  EXPECT_EQ(take_all_tokens(limiter, limit, 0s), 3);
  EXPECT_EQ(take_all_tokens(limiter, limit, 1s), 0);
  EXPECT_EQ(take_all_tokens(limiter, limit, 2s), 1);
  EXPECT_EQ(take_all_tokens(limiter, limit, 1s), 0);
  EXPECT_EQ(take_all_tokens(limiter, limit, 3s), 0);
  EXPECT_EQ(take_all_tokens(limiter, limit, 1h), 3);
}

TEST(RateLimiter, ABurstOfZeroAdmitsNothing) {
  RateLimiter limiter;
  EXPECT_EQ(take_all_tokens(limiter, {1s, 0}, 0s), 0);
  EXPECT_EQ(take_all_tokens(limiter, {1s, 0}, 1h), 0);
}

TEST(RateLimiter, AChangedLimitAddsNoTokens) {
  RateLimiter limiter;
  EXPECT_EQ(take_all_tokens(limiter, {10s, 2}, 0s), 2);
  EXPECT_EQ(take_all_tokens(limiter, {1s, 100}, 10s), 1);
  EXPECT_EQ(take_all_tokens(limiter, {1s, 100}, 20s), 10);
  EXPECT_EQ(take_all_tokens(limiter, {1s, 4}, 1h), 4);
}

}  // namespace
}  // namespace hwperf

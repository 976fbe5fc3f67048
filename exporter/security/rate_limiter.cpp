#include "exporter/security/rate_limiter.h"

#include <algorithm>

namespace hwperf {

bool RateLimiter::take_token(const RateLimit& limit, Time now) {
  const std::lock_guard lock(mutex_);
  // Another thread may have read the clock later and taken the lock earlier.
  now = std::max(now, last_refill_);
  if (limit_) {
    token_count_ += to_seconds(now - last_refill_) / to_seconds(limit_->interval);
    token_count_ = std::min<double>(token_count_, std::min(limit_->burst, limit.burst));
  } else {
    token_count_ = limit.burst;
  }
  limit_ = limit;
  last_refill_ = now;
  if (token_count_ < 1) return false;
  --token_count_;
  return true;
}

}  // namespace hwperf

#pragma once

#include <mutex>
#include <optional>

#include "core/base/clock.h"
#include "exporter/security/web_config.h"

namespace hwperf {

// The token bucket of the web config's rate_limit. Thread-safe.
class RateLimiter {
 public:
  // Returns false if the bucket has no token. The bucket starts full. A different `limit` applies
  // from `now` on and adds no tokens, so editing the file does not allow another burst.
  bool take_token(const RateLimit& limit, Time now);

 private:
  std::mutex mutex_;
  std::optional<RateLimit> limit_;
  double token_count_ = 0;
  Time last_refill_;
};

}  // namespace hwperf

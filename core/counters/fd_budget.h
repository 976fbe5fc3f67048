#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <memory>

// Limits the descriptors of all node and uncore counters of the process, including both sets during
// a reload, so that the HTTP server can still accept a scrape. Thread-safe.
namespace hwperf::fd_budget {

inline std::atomic<rlim_t> used_count = 0;

struct Releaser {
  void operator()(std::atomic<rlim_t>* count) const { --*count; }
};

// One descriptor, which returns to the budget on destruction.
using Lease = std::unique_ptr<std::atomic<rlim_t>, Releaser>;

inline rlim_t get_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(limit.rlim_cur, 1 << 30);
}

// The descriptors that counters leave to connections and files: an eighth of `limit`, but at least
// 256 and at most three quarters.
inline rlim_t get_reserve(rlim_t limit) {
  return std::max(std::min<rlim_t>(limit * 3 / 4, 256), limit / 8);
}

// Returns null if the budget, RLIMIT_NOFILE less the reserve, is exhausted.
inline Lease acquire_lease() {
  const rlim_t limit = get_limit();
  Lease lease(&used_count);
  if (++used_count > limit - get_reserve(limit)) lease.reset();
  return lease;
}

}  // namespace hwperf::fd_budget

// The one permitted cause of a skipped unit test, and the listener that records skips.
#pragma once

#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace hwperf {

// Asks the kernel directly, so that a fault in the code under test cannot cause a skip.
inline bool is_perf_event_open_denied() {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
  attributes.exclude_kernel = 1;
  const long fd = ::syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
  if (fd < 0) return errno == EACCES || errno == EPERM || errno == ENOSYS;
  ::close(static_cast<int>(fd));
  return false;
}

// Prints the location and reason of each skip, which --gtest_brief omits.
class SkipListener final : public testing::EmptyTestEventListener {
 public:
  int get_skip_count() const { return skip_count_; }

 private:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.skipped()) return;
    ++skip_count_;
    std::printf("SKIPPED %s:%d: %s\n", result.file_name(), result.line_number(), result.message());
  }

  int skip_count_ = 0;
};

}  // namespace hwperf

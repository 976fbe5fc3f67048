#include <gmock/gmock.h>

#include "collectors/collector.h"
#include "core/base/fault_table.h"

namespace hwperf {
namespace {

TEST(FaultTable, AFaultBeginsAgainAfterRecoveryAChangeOrExpiry) {
  FaultTable table;
  Time now;
  EXPECT_TRUE(table.record_fault("key", "a", now));
  EXPECT_TRUE(table.record_fault("other key", "a", now));
  for (int i = 0; i < 5; ++i) {
    EXPECT_FALSE(table.record_fault("key", "a", now += FaultTable::kExpiry / 2));
  }
  table.clear_fault("key");
  EXPECT_TRUE(table.record_fault("key", "a", now));
  EXPECT_TRUE(table.record_fault("key", "b", now));
  EXPECT_TRUE(table.record_fault("key", "a", now));
  EXPECT_TRUE(table.record_fault("key", "a", now + FaultTable::kExpiry));
}

TEST(LogBroken, LogsASubjectAgainOnlyAfterItWasOk) {
  const auto capture_log = [](const std::vector<Diagnostic>& diagnostics) {
    testing::internal::CaptureStderr();
    log_failures("fault_log_test", diagnostics);
    return testing::internal::GetCapturedStderr();
  };
  const Diagnostic first_down{Diagnostic::kMissing, "gpu0", "lost"};
  const Diagnostic second_down{Diagnostic::kMissing, "gpu1", "lost"};
  EXPECT_THAT(capture_log({first_down, second_down}), testing::HasSubstr("what=gpu0,gpu1 "));
  EXPECT_EQ(capture_log({first_down}), "");
  EXPECT_EQ(capture_log({{Diagnostic::kOk, "gpu0"}, {Diagnostic::kNote, "gpu1", "retrying"}}), "");
  EXPECT_THAT(capture_log({first_down, second_down}), testing::HasSubstr("what=gpu0 "));
}

}  // namespace
}  // namespace hwperf

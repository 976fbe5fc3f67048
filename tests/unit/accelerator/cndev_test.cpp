#include <gtest/gtest.h>

#include "collectors/accelerator/backends/cndev/abi.h"
#include "tests/unit/accelerator/fixture.h"

namespace hwperf::accelerator {
namespace {

const FakeLibrary kOldCndev{"cndev", "old"};
const FakeLibrary kNewCndev{"cndev", "new"};

TEST(Cndev, TotalsAreConsistentWhenProcessAndDeviceQueriesDisagree) {
  VendorFixture fixture(kOldCndev, "load pid=11 period=0.2 duty=0.5\ntiming call=0.002");
  fixture.advance_clock(0.097 - fixture.get_time());
  // The process query is 1 ms before each transition of the load, and the device query 1 ms after.
  for (int pair = 0; pair < 10; ++pair, fixture.advance_clock(0.096)) {
    cndev::ProcessUtilization process{5};
    cndev::Utilization device{5};
    uint32_t count = 1;
    ASSERT_EQ(fixture.get_function<int(uint32_t*, void*, int)>("cndevGetProcessUtilization")(
                  &count, &process, 0),
              0);
    ASSERT_EQ(fixture.get_function<int(void*, int)>("cndevGetDeviceUtilizationInfo")(&device, 0),
              0);
    EXPECT_EQ(std::abs(device.average - static_cast<int>(process.percents.ipu)), 100);
  }
  fixture.run_for(3);
  const auto rate = fixture.measure_rates(60);
  EXPECT_NEAR(rate("busy_seconds_total", kComputeLabels), 0.5, 0.02);
  EXPECT_NEAR(rate("process_busy_seconds_total", make_pid_labels(11)), 0.5, 0.02);
  EXPECT_NEAR(rate("unattributed_seconds_total", kComputeLabels), 0, 0.02);
}

TEST(Cndev, AveragingCallsAreExactForALoadThatChangesAtEveryCall) {
  VendorFixture fixture(kNewCndev, "load pid=11 period=0.004 duty=0.5\ntiming call=0.002");
  fixture.run_for(3);
  const int polls = fixture.get_call_count("cndevGetProcessUtilization");
  const auto rate = fixture.measure_rates(60);
  EXPECT_NEAR(rate("busy_seconds_total", kComputeLabels), 0.5, 0.005);
  EXPECT_NEAR(rate("process_busy_seconds_total", make_pid_labels(11)), 0.5, 0.005);
  EXPECT_NEAR(rate("activity_seconds_total", {{"unit", "tensor"}}), 0.25, 0.005);
  EXPECT_EQ(fixture.get_call_count("cndevGetProcessUtilization"), polls);
}

TEST(Cndev, PollRateRisesOnlyForHighVarianceWithoutAveragingCalls) {
  const auto measure_poll_rate = [](const FakeLibrary& library, const std::string& scenario) {
    VendorFixture fixture(library, scenario);
    fixture.run_for(3);
    const int before = fixture.get_call_count("cndevGetDeviceUtilizationInfo");
    fixture.run_for(5);
    return (fixture.get_call_count("cndevGetDeviceUtilizationInfo") - before) / 5;
  };
  const std::string alternating_loads =
      "load pid=11 period=0.2 duty=0.5\nload pid=12 period=0.2 duty=0.5 phase=0.1";
  EXPECT_NEAR(measure_poll_rate(kOldCndev, alternating_loads), 69, 5);
  EXPECT_NEAR(measure_poll_rate(kNewCndev, alternating_loads), 10, 2);
  EXPECT_NEAR(measure_poll_rate(kOldCndev, "load pid=11"), 10, 2);
}

TEST(Cndev, StructVersionIsNegotiatedOnce) {
  VendorFixture fixture(kOldCndev, "");
  fixture.run_for(0.1);
  EXPECT_EQ(fixture.get_call_count("cndevGetTemperatureInfo"), 2);
  fixture.run_for(20);
  EXPECT_LT(fixture.get_call_count("cndevGetTemperatureInfo"), 22);
}

TEST(Cndev, DuplicateRowIsCountedOnce) {
  for (const FakeLibrary& library : {kOldCndev, kNewCndev}) {
    VendorFixture fixture(library,
                          "load pid=11 percent=20 mib=1\nload percent=60\nquirk name=twice");
    EXPECT_EQ(fixture.run_for(3).get_value("process_memory_used_bytes"), 1 << 20);
    EXPECT_NEAR(fixture.measure_rates(20)("process_busy_seconds_total", make_pid_labels(11)), 0.2,
                0.005);
  }
}

TEST(Cndev, MemoryUtilizationIsAGauge) {
  VendorFixture fixture(kNewCndev, "load pid=11 engine=memory percent=30");
  const Scrape scrape = fixture.run_for(3);
  EXPECT_EQ(scrape.get_value("process_memory_utilization_ratio", {{"pid", "11"}}), 0.3);
  EXPECT_EQ(scrape.count_series("busy_seconds_total", {{"engine", "memory"}}), 0U);
}

TEST(Cndev, PartitionsHaveTheirOwnTimeAndMemory) {
  for (const std::string kind : {"mim", "smlu"}) {
    VendorFixture fixture(kNewCndev,
                          "load pid=11 percent=40 mib=100\nload pid=12 partition=1 percent=10\n"
                          "partitions count=2 kind=" +
                              kind);
    const Scrape scrape = fixture.run_for(3);
    EXPECT_EQ(scrape.count_series("partition_info", {{"kind", kind}, {"profile", "2m.20gb"}}), 2U);
    EXPECT_EQ(scrape.get_value("partition_memory_used_bytes", {{"partition", "1"}}), 100 << 20);
    EXPECT_EQ(scrape.sum_series("partition_quota_ratio"), kind == "smlu" ? 1 : 0);
    const auto rate = fixture.measure_rates(20);
    EXPECT_NEAR(rate("partition_busy_seconds_total", {{"partition", "1"}}), 0.4, 0.01);
    EXPECT_NEAR(rate("partition_busy_seconds_total", {{"partition", "2"}}), 0.1, 0.01);
    EXPECT_NEAR(rate("core_busy_seconds_total", {{"core", "3"}}), kind == "mim" ? 0.1 : 0.5, 0.01);
    fixture.set_scenario("");
    const Scrape unpartitioned = fixture.run_for(3);
    EXPECT_EQ(unpartitioned.count_series("partition_info") +
                  unpartitioned.count_series("partition_busy_seconds_total"),
              0U);
  }
}

}  // namespace
}  // namespace hwperf::accelerator

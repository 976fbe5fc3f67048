#include <gmock/gmock.h>
#include <hwperf/region.h>
#include <rapidcheck/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "core/base/files.h"
#include "core/region/uncounted_call_estimator.h"
#include "tests/unit/skip_policy.h"

extern "C" void burn_three_quarters(uint64_t iterations, uint64_t faults);

namespace hwperf::region {
namespace {

// Sanitizers fault in pages of their own.
constexpr double kFaultTolerance = 400;

void cause_page_faults(uint64_t count) { burn_three_quarters(0, count); }

auto throws_with(const char* text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

class CountingRegion : public testing::Test {
 protected:
  void SetUp() override {
    if (is_perf_event_open_denied()) GTEST_SKIP() << "needs permission for perf_event_open";
    const Count count = region_.overhead().counts()[0];
    ASSERT_TRUE(count.value) << count.advice;
  }

  const Region region_{testing::UnitTest::GetInstance()->current_test_info()->name(), "faults"};
};

TEST_F(CountingRegion, LapsSplitAMeasurementAndSumToTheTotal) {
  region_.start();
  cause_page_faults(3000);
  const Measurement first = region_.lap();
  cause_page_faults(1000);
  const Measurement second = region_.stop();
  cause_page_faults(1000);
  EXPECT_NEAR(first["faults"], 3000, kFaultTolerance);
  EXPECT_NEAR(second["page_faults"], 1000, kFaultTolerance);
  EXPECT_EQ(region_.total()["faults"], first["faults"] + second["faults"]);
  EXPECT_EQ(region_.total().ticks(), first.ticks() + second.ticks());
}

TEST_F(CountingRegion, RegionsMayOverlapInAnyOrder) {
  const Region other("overlapping", "faults");
  region_.start();
  cause_page_faults(1000);
  other.start();
  cause_page_faults(2000);
  EXPECT_NEAR(region_.stop()["faults"], 3000, kFaultTolerance);
  cause_page_faults(4000);
  EXPECT_NEAR(other.stop()["faults"], 6000, kFaultTolerance);
}

TEST_F(CountingRegion, EachThreadCountsOnlyItselfAndLeaksNoDescriptor) {
  const size_t descriptor_count = list_directory("/proc/self/fd").size();
  std::vector<std::jthread> threads;
  while (threads.size() < 4) {
    threads.emplace_back([name = region_.name()] {
      const Scope scope(Region(name, "faults"));
      cause_page_faults(2000);
    });
  }
  for (double previous = 0; region_.total().calls() < 4; std::this_thread::yield()) {
    const double now = region_.total()["faults"];
    ASSERT_GE(now, std::exchange(previous, now));
  }
  threads.clear();
  EXPECT_NEAR(region_.total()["faults"], 8000, 4 * kFaultTolerance);
  EXPECT_EQ(list_directory("/proc/self/fd").size(), descriptor_count);
}

TEST_F(CountingRegion, AForkedChildCountsItself) {
  region_.start();
  const pid_t child = ::fork();
  if (child == 0) {
    region_.start();
    cause_page_faults(2000);
    ::_exit(region_.stop()["faults"] >= 2000 ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_LT(region_.stop()["faults"], 2000);
}

TEST_F(CountingRegion, RecursionIsOneCallAndAnExceptionEndsIt) {
  const auto recurse = [&] {
    const Scope outer(region_);
    {
      const Scope inner(region_);
      cause_page_faults(1000);
    }
    cause_page_faults(1000);
    throw Error("unwinding");
  };
  EXPECT_THROW(recurse(), Error);
  EXPECT_EQ(region_.total().calls(), 1U);
  EXPECT_NEAR(region_.total()["faults"], 2000, kFaultTolerance);
}

TEST_F(CountingRegion, RepeatWarmsUpUnmeasuredAndTheMedianIgnoresAnOutlier) {
  std::vector<uint64_t> faults = {1000, 5000, 0, 9000};
  const auto runs = repeat(region_, 3, Cache::kWarm, [&] {
    cause_page_faults(faults.back());
    faults.pop_back();
  });
  EXPECT_NEAR(median(runs)["faults"], 1000, kFaultTolerance);
  EXPECT_THAT([&] { median({region_.total()}); }, throws_with("single calls"));
  EXPECT_THAT([] { median({}); }, throws_with("at least one run"));
}

TEST(Region, MisuseThrowsAndLeavesTheRegionUsable) {
  const Region region("misused", "");
  EXPECT_THAT([&] { region.stop(); }, throws_with("stop() was called for the region 'misused'"));
  EXPECT_THAT([&] { region.lap(); }, throws_with("before start()"));
  region.start();
  EXPECT_THAT([&] { region.start(); }, throws_with("started twice"));
  std::jthread([&] { EXPECT_THAT([&] { region.stop(); }, throws_with("in this thread")); }).join();
  EXPECT_EQ(region.stop().calls(), 1U);
  EXPECT_THAT([&] { region.total()["cycles"]; }, throws_with("has no event 'cycles'"));
  EXPECT_THAT([] { Region("misused", "faults"); }, throws_with("with other events"));
  EXPECT_THAT([] { Region("misspelt", "page-fautls"); }, throws_with("Did you mean"));
  EXPECT_THAT([] { Region("", "faults"); }, throws_with("1 to 1024 bytes"));
}

TEST(Region, AnEventThatCannotBeCountedHasAReasonAndNoValue) {
  const Region region("absent", "cpu-clock:u");
  region.start();
  const Measurement measurement = region.stop();
  EXPECT_EQ(measurement.counts()[0].value, std::nullopt);
  EXPECT_EQ(measurement.counts()[0].reason, "unsupported");
  EXPECT_THAT([&] { measurement["cpu-clock:u"]; }, throws_with("was not counted"));
}

TEST(Region, FlushingPreservesTheData) {
  const std::string bytes(1000, 'x');
  flush_caches(bytes.data() + 1, bytes.size() - 1);
  flush_caches(nullptr, 0);
  EXPECT_EQ(bytes, std::string(1000, 'x'));
}

TEST(CycleTimer, AgreesWithTheSystemClockAndThrowsOnMisuse) {
  using std::chrono::steady_clock;
  CycleTimer timer;
  EXPECT_THAT([&] { timer.stop(); }, throws_with("before start()"));
  const auto before = steady_clock::now();
  timer.start();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const uint64_t ticks = timer.lap();
  const std::chrono::duration<double> upper_bound = steady_clock::now() - before;
  EXPECT_GT(CycleTimer::seconds(ticks), 0.0099);
  EXPECT_LT(CycleTimer::seconds(ticks), 1.01 * upper_bound.count());
  EXPECT_THAT([&] { timer.start(); }, throws_with("twice"));
}

RC_GTEST_PROP(UncountedCallEstimator, EqualCallsSumExactlyWhicheverWereCounted, ()) {
  UncountedCallEstimator estimator;
  uint64_t total = 0;
  const int calls = *rc::gen::inRange(1, 60);
  for (int remaining = calls; remaining > 0; --remaining) {
    const double running_ratio =
        remaining == 1 ? 1 : *rc::gen::resize(100, rc::gen::inRange(0, 3)) / 2.0;
    const uint64_t count = running_ratio > 0 ? 70 : 0;
    total += count + estimator.record_call(count, running_ratio);
  }
  RC_ASSERT(total == 70U * calls);
}

TEST(UncountedCallEstimator, UsesTheLatestSliceCarriesFractionsAndIgnoresPartialCalls) {
  UncountedCallEstimator estimator;
  estimator.record_call(500, 1);
  EXPECT_EQ(estimator.record_call(0, 0), 500U);
  for (const uint64_t count : {0, 1, 0, 0}) estimator.record_call(count, 1);
  estimator.record_call(1'000'000, 0.5);
  uint64_t added = 0;
  for (int call = 0; call < 100; ++call) added += estimator.record_call(0, 0);
  EXPECT_EQ(added, 25U);
}

}  // namespace
}  // namespace hwperf::region

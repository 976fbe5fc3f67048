#include <gmock/gmock.h>
#include <hwperf/region.h>
#include <hwperf/region_c.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <cstring>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "tests/unit/skip_policy.h"

extern "C" void burn_three_quarters(uint64_t iterations, uint64_t faults);

namespace hwperf {
namespace {

using testing::HasSubstr;

// Sanitizers fault in pages of their own.
constexpr double kMaxExtraFaults = 400;

uint64_t get_call_count(const std::string& name) {
  uint64_t call_count = 0;
  hwperf_region_get_call_count(name.c_str(), &call_count);
  return call_count;
}

double get_fault_count(const char* name) {
  double value = -1;
  EXPECT_EQ(hwperf_region_get_value(name, "faults", &value), HWPERF_OK)
      << hwperf_region_get_error_message();
  return value;
}

void expect_failure(int status, hwperf_status expected_status, const char* expected_text) {
  EXPECT_EQ(status, expected_status);
  EXPECT_THAT(hwperf_region_get_error_message(), HasSubstr(expected_text));
}

class RegionCApi : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(hwperf_region_set_output(nullptr, "none"), HWPERF_OK);
    ASSERT_EQ(hwperf_region_set_events("faults"), HWPERF_OK);
  }
};

class CountingRegionCApi : public RegionCApi {
 protected:
  void SetUp() override {
    RegionCApi::SetUp();
    if (is_perf_event_open_denied()) GTEST_SKIP() << "needs permission for perf_event_open";
  }
};

TEST_F(CountingRegionCApi, RegionsNestAndOverlap) {
  hwperf_region_begin("c outer");
  burn_three_quarters(0, 1000);
  hwperf_region_begin("c inner");
  burn_three_quarters(0, 2000);
  hwperf_region_begin("c overlapping");
  hwperf_region_end("c inner");
  burn_three_quarters(0, 4000);
  hwperf_region_end("c outer");
  burn_three_quarters(0, 1000);
  hwperf_region_end("c overlapping");
  EXPECT_NEAR(get_fault_count("c inner"), 2000, kMaxExtraFaults);
  EXPECT_NEAR(get_fault_count("c outer"), 7000, kMaxExtraFaults);
  EXPECT_NEAR(get_fault_count("c overlapping"), 5000, kMaxExtraFaults);
}

TEST_F(CountingRegionCApi, RecursionIsOneCall) {
  for (const auto function : {hwperf_region_begin, hwperf_region_end}) {
    for (int depth = 0; depth < 3; ++depth) {
      EXPECT_EQ(function("c recursive"), HWPERF_OK);
      burn_three_quarters(0, 1000);
    }
  }
  EXPECT_EQ(get_call_count("c recursive"), 1U);
  EXPECT_NEAR(get_fault_count("c recursive"), 5000, kMaxExtraFaults);
}

TEST_F(RegionCApi, ThreadsDefineAndUseRegionsConcurrently) {
  constexpr int kThreadCount = 4;
  constexpr int kRegionCount = 300;  // More than RegionNameCache indexes by address.
  std::vector<std::string> names(kRegionCount);
  for (int i = 0; i < kRegionCount; ++i) names[i] = "c shared " + std::to_string(i);
  std::latch start(kThreadCount);
  std::vector<std::jthread> threads(kThreadCount);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      for (const std::string& name : names) hwperf_region_begin(name.c_str());
      for (const std::string& name : names) hwperf_region_end(name.c_str());
    });
  }
  threads.clear();
  for (const std::string& name : names) ASSERT_EQ(get_call_count(name), kThreadCount) << name;
}

TEST_F(RegionCApi, ARegionEndsOnlyInItsOwnThreadWhichHasItsOwnMessage) {
  hwperf_region_end("c main thread's error");
  hwperf_region_begin("c main thread");
  std::jthread([] {
    EXPECT_STREQ(hwperf_region_get_error_message(), "");
    expect_failure(hwperf_region_end("c main thread"), HWPERF_ERROR_NOT_RUNNING, "'c main thread'");
  }).join();
  EXPECT_EQ(hwperf_region_end("c main thread"), HWPERF_OK);
  EXPECT_THAT(hwperf_region_get_error_message(), HasSubstr("main thread's error"));
}

TEST_F(RegionCApi, APaddedNameIsTheSameRegion) {
  EXPECT_EQ(hwperf_region_begin_padded("c padded   beyond the length", 11), HWPERF_OK);
  EXPECT_EQ(hwperf_region_end("c padded"), HWPERF_OK);
  EXPECT_EQ(hwperf_region_begin_padded("c paddedX", 8), HWPERF_OK);
  EXPECT_EQ(hwperf_region_end_padded("c padded \0 X ", 13), HWPERF_OK);
  EXPECT_EQ(get_call_count("c padded"), 2U);
  expect_failure(hwperf_region_begin_padded("   ", 3), HWPERF_ERROR_ARGUMENT, "1 to 1024 bytes");
}

TEST_F(RegionCApi, ANameIsTheSameRegionInCpp) {
  const region::Region defined_in_cpp("c and c++", "task-clock");
  EXPECT_EQ(hwperf_region_begin("c and c++"), HWPERF_OK);
  { const region::Scope nested(defined_in_cpp); }
  EXPECT_EQ(hwperf_region_end("c and c++"), HWPERF_OK);
  EXPECT_EQ(defined_in_cpp.total().calls(), 1U);
  double seconds = -1;
  EXPECT_EQ(hwperf_region_get_seconds("c and c++", &seconds), HWPERF_OK);
  EXPECT_EQ(seconds, defined_in_cpp.total().seconds());
}

TEST_F(RegionCApi, NewEventsApplyOnlyToNewRegions) {
  hwperf_region_begin("c earlier");
  EXPECT_EQ(hwperf_region_set_events(""), HWPERF_OK);
  expect_failure(hwperf_region_set_events("cylces"), HWPERF_ERROR_EVENTS, "cylces");
  hwperf_region_begin("c later");
  EXPECT_EQ(hwperf_region_end("c later"), HWPERF_OK);
  EXPECT_EQ(hwperf_region_end("c earlier"), HWPERF_OK);
  EXPECT_EQ(region::Region("c earlier", "faults").total().calls(), 1U);
  EXPECT_EQ(region::Region("c later", "").total().calls(), 1U);
}

TEST_F(RegionCApi, EachFailureHasACodeAndAMessage) {
  double value = 42;
  expect_failure(hwperf_region_begin(nullptr), HWPERF_ERROR_ARGUMENT, "'name' is null");
  expect_failure(hwperf_region_begin(""), HWPERF_ERROR_ARGUMENT, "1 to 1024 bytes");
  expect_failure(hwperf_region_end(nullptr), HWPERF_ERROR_ARGUMENT, "'name' is null");
  expect_failure(hwperf_region_set_events(nullptr), HWPERF_ERROR_ARGUMENT, "'events' is null");
  expect_failure(hwperf_region_end("\x1b[2J"), HWPERF_ERROR_NOT_RUNNING, "'\\x1b[2J'");
  const std::string long_name(5000, 'x');
  expect_failure(hwperf_region_begin(long_name.c_str()), HWPERF_ERROR_ARGUMENT, "1024 bytes");
  expect_failure(hwperf_region_end(long_name.c_str()), HWPERF_ERROR_NOT_RUNNING, "without a begin");
  expect_failure(hwperf_region_set_output("", "xml"), HWPERF_ERROR_ARGUMENT, "'xml'");
  expect_failure(hwperf_region_set_output("a%z", ""), HWPERF_ERROR_ARGUMENT, "'%z'");
  expect_failure(hwperf_region_get_seconds("c none", &value), HWPERF_ERROR_NO_VALUE, "'c none'");

  hwperf_region_begin("c errors");
  hwperf_region_end("c errors");
  expect_failure(hwperf_region_end("c errors"), HWPERF_ERROR_NOT_RUNNING, "without a begin");
  expect_failure(hwperf_region_get_value("c errors", "cycles", &value), HWPERF_ERROR_NO_VALUE,
                 "has no event 'cycles'");
  expect_failure(hwperf_region_get_value("c errors", nullptr, &value), HWPERF_ERROR_ARGUMENT,
                 "'event' is null");
  expect_failure(hwperf_region_get_value("c errors", "faults", nullptr), HWPERF_ERROR_ARGUMENT,
                 "'value' is null");
  EXPECT_EQ(value, 42);

  hwperf_region_set_output("/dev/full", nullptr);
  expect_failure(hwperf_region_write_report(), HWPERF_ERROR_OUTPUT, "/dev/full: No space left");
  hwperf_region_set_output(nullptr, "none");
}

// All names pass through one buffer, so that they share an address.
RC_GTEST_FIXTURE_PROP(RegionCApi, AnySequenceOfCallsMatchesADepthCounter, ()) {
  constexpr size_t kRegionCount = 3;
  const std::array<std::string, kRegionCount> names = {"c model", "c model 1", "c model 2"};
  std::array<int, kRegionCount> depths{};
  std::array<uint64_t, kRegionCount> expected_calls{};
  for (size_t i = 0; i < kRegionCount; ++i) expected_calls[i] = get_call_count(names[i]);
  char buffer[16];
  const auto copy_name = [&](size_t i) { return std::strcpy(buffer, names[i].c_str()); };
  const auto end_region = [&](size_t i) {
    RC_ASSERT(hwperf_region_end(copy_name(i)) ==
              (depths[i] > 0 ? HWPERF_OK : HWPERF_ERROR_NOT_RUNNING));
    if (depths[i] > 0 && --depths[i] == 0) ++expected_calls[i];
  };
  for (const auto& [index, is_begin] :
       *rc::gen::arbitrary<std::vector<std::pair<uint8_t, bool>>>()) {
    const size_t i = index % kRegionCount;
    if (is_begin) {
      RC_ASSERT(hwperf_region_begin(copy_name(i)) == HWPERF_OK);
      ++depths[i];
    } else {
      end_region(i);
    }
  }
  for (size_t i = 0; i < kRegionCount; ++i) {
    while (depths[i] > 0) end_region(i);
    RC_ASSERT(get_call_count(names[i]) == expected_calls[i]);
  }
}

}  // namespace
}  // namespace hwperf

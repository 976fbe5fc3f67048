#include "core/attribution/count_estimator.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/unit/attribution/row_builder.h"

namespace hwperf {
namespace {

constexpr uint64_t kFirst = 10;
constexpr uint64_t kSecond = 11;
constexpr uint64_t kMillisecond = 1'000'000;

class CountEstimatorTest : public testing::Test {
 protected:
  std::span<const Usage> attribute(std::vector<RowBuilder> builders, uint64_t node_count,
                                   uint64_t node_ns = 0, uint64_t node_switch_count = 0) {
    builders_ = std::move(builders);
    now_ += std::chrono::seconds(15);
    return estimator_.attribute_interval(view_rows(builders_),
                                         {{node_count, node_ns, node_switch_count}}, now_);
  }

  CountsByCgroup get_counts(std::vector<RowBuilder> builders, uint64_t node_count) {
    return sum_by_cgroup(attribute(std::move(builders), node_count));
  }

  // One slice in 10 is sampled, and each of the 1,000 has `count`.
  static RowBuilder make_fast_row(uint64_t cgroup_id, uint64_t count) {
    RowBuilder row{{cgroup_id}};
    for (int i = 0; i < 100; ++i) row.add_sampled({10'000, count}, 10 * WEIGHT_ONE);
    for (int i = 0; i < 900; ++i) row.add_unsampled({10'000});
    return row;
  }

  static RowBuilder make_shared_row(uint64_t previous_ns, uint64_t current_ns, uint64_t count) {
    RowBuilder row{{kSecond}, {kFirst}, {.previous_key_ns = previous_ns}};
    return row.add_sampled({previous_ns + current_ns, count});
  }

  CountEstimator estimator_{1, {ExactEvent::kClock, ExactEvent::kSwitches}};
  std::vector<RowBuilder> builders_;
  Time now_;
};

TEST_F(CountEstimatorTest, AFullySampledWorkloadIsExactBesideAnEstimatedOne) {
  const RowBuilder light = RowBuilder{{kFirst}}.add_sampled({kMillisecond, 777});
  EXPECT_EQ(get_counts({light, make_fast_row(kSecond, 3)}, 777 + 3100),
            (CountsByCgroup{{kFirst, 777}, {kSecond, 3100}}));
}

TEST_F(CountEstimatorTest, AWorkloadThatNeverCausesTheEventGetsNone) {
  EXPECT_EQ(get_counts({make_fast_row(kFirst, 0), make_fast_row(kSecond, 3)}, 3100),
            (CountsByCgroup{{kSecond, 3100}}));
}

TEST_F(CountEstimatorTest, WhatNoOwnRateExplainsGoesToTheUnknownCgroup) {
  CountsByCgroup counts = get_counts({make_fast_row(kFirst, 0), make_fast_row(kSecond, 3)}, 50'000);
  EXPECT_EQ(counts[kFirst], 0);
  EXPECT_LT(counts[kSecond], 5000);
  EXPECT_EQ(counts[CGROUP_ID_UNKNOWN], 50'000 - counts[kSecond]);
}

TEST_F(CountEstimatorTest, AWorkloadWithNoSampleNeverGetsItsNeighboursRate) {
  const RowBuilder unsampled = RowBuilder{{kFirst}}.add_unsampled({kMillisecond});
  const RowBuilder measured = RowBuilder{{kSecond}}.add_sampled({kMillisecond, 500});
  EXPECT_EQ(get_counts({unsampled, measured}, 1000),
            (CountsByCgroup{{CGROUP_ID_UNKNOWN, 500}, {kSecond, 500}}));
}

TEST_F(CountEstimatorTest, AWorkloadWithNoSampleDoesNotRaiseItsNeighboursEstimate) {
  const RowBuilder unsampled = RowBuilder{{kFirst}}.add_unsampled({2 * kMillisecond});
  CountsByCgroup counts = get_counts({unsampled, make_fast_row(kSecond, 300)}, 360'000);
  EXPECT_NEAR(counts[kSecond], 300'000, 600);
  EXPECT_NEAR(counts[CGROUP_ID_UNKNOWN], 60'000, 600);
}

TEST_F(CountEstimatorTest, AWorkloadWithNoSampleGetsItsRateOfAnEarlierInterval) {
  get_counts({RowBuilder{{kFirst}}.add_sampled({kMillisecond, 500})}, 500);
  EXPECT_EQ(get_counts({RowBuilder{{kFirst}}.add_unsampled({2 * kMillisecond})}, 1000),
            (CountsByCgroup{{kFirst, 1000}}));
}

TEST_F(CountEstimatorTest, ABurstThatNoSampleSawGoesToTheWorkloadThatHadBurstsBefore) {
  get_counts({make_fast_row(kFirst, 0).add_sampled({10'000, 5000}, 10 * WEIGHT_ONE)}, 5000);
  CountsByCgroup counts = get_counts({make_fast_row(kFirst, 0), make_fast_row(kSecond, 3)}, 8000);
  EXPECT_NEAR(counts[kFirst], 5000, 10);
  EXPECT_NEAR(counts[kSecond], 3000, 10);
}

TEST_F(CountEstimatorTest, ALongSliceSkewsNeitherAPerSliceEventNorAPerTimeEvent) {
  RowBuilder per_slice = make_fast_row(kFirst, 300);
  RowBuilder per_time = make_fast_row(kSecond, 300);
  per_slice.add_sampled({kMillisecond, 300}, 10 * WEIGHT_ONE);
  per_time.add_sampled({kMillisecond, 30'000}, 10 * WEIGHT_ONE);
  CountsByCgroup counts = get_counts({per_slice, per_time}, 300'300 + 330'000);
  EXPECT_NEAR(counts[kFirst], 300'300, 500);
  EXPECT_NEAR(counts[kSecond], 330'000, 500);
}

TEST_F(CountEstimatorTest, OverheadThatTheProgramCannotTimeDoesNotLowerARate) {
  // Each sampled slice is 2,000 ns longer than the others, and the program has timed only half.
  RowBuilder row{{kFirst}};
  for (int i = 0; i < 10'000; ++i) row.add_sampled({6000, 100, 1000}, 10 * WEIGHT_ONE);
  for (int i = 0; i < 90'000; ++i) row.add_unsampled({4000});
  const RowBuilder bursty = make_fast_row(kSecond, 0).add_sampled({10'000, 500'000});
  CountsByCgroup counts = get_counts({row, bursty}, 10'500'000);
  EXPECT_NEAR(counts[kFirst], 10'000'000, 50'000);
}

TEST_F(CountEstimatorTest, MultiplexedTimeIsEstimatedAtEachWorkloadsOwnRate) {
  const auto usages = attribute({RowBuilder{{kFirst}}.add_sampled({4000, 100, 0, 3000}),
                                 RowBuilder{{kSecond}}.add_sampled({4000, 6000, 0, 1000})},
                                8400, 8000);
  EXPECT_EQ(sum_by_cgroup(usages), (CountsByCgroup{{kFirst, 400}, {kSecond, 8000}}));
  EXPECT_EQ(usages[usages.size() - 2].estimated_ns, 3000);
  EXPECT_EQ(usages.back().estimated_ns, 1000);
}

TEST_F(CountEstimatorTest, TheProgramsOwnCountsGoToTheRootCgroup) {
  // The program counts 2 a nanosecond, and the workload 1.
  RowBuilder row{{kFirst}};
  row.add_sampled({1500, 2000, 500}, 2 * WEIGHT_ONE).add_unsampled({1100, 0, 100});
  const RowBuilder calibration = RowBuilder{{CGROUP_ID_CALIBRATION}}.add_sampled({400, 800});
  EXPECT_EQ(get_counts({row, calibration}, 4000),
            (CountsByCgroup{{CGROUP_ID_ROOT, 2000}, {kFirst, 2000}}));
}

TEST_F(CountEstimatorTest, AMissedSwitchIsEstimatedAndBillsNoWorkloadThatIsKnownNotToCount) {
  const RowBuilder quiet = RowBuilder{{kSecond}}.add_sampled({1000 * kMillisecond, 0});
  const auto usages = attribute({quiet, make_shared_row(kMillisecond, 10 * kMillisecond, 200)}, 200,
                                1011 * kMillisecond);
  CountsByCgroup counts = sum_by_cgroup(usages);
  EXPECT_GE(counts[kFirst], 197);
  uint64_t estimated_ns = 0;
  for (const Usage& usage : usages) estimated_ns += usage.estimated_ns;
  EXPECT_EQ(estimated_ns, 11 * kMillisecond);
}

TEST_F(CountEstimatorTest, ANewJobThatStartsAtAMissedSwitchKeepsItsCounts) {
  const RowBuilder earlier = RowBuilder{{kFirst}}.add_sampled({kMillisecond, 10});
  EXPECT_EQ(get_counts({earlier, make_shared_row(100'000, 80 * kMillisecond, 50'001)}, 50'011),
            (CountsByCgroup{{kFirst, 11}, {kSecond, 50'000}}));
}

TEST_F(CountEstimatorTest, StealTimeGoesToTheRootCgroupAndOfflineTimeComesOutOfIdle) {
  RowBuilder busy = RowBuilder{{kFirst}}.add_sampled({600}).add_unsampled({400});
  busy.header.switch_count = 7;
  const RowBuilder idle = RowBuilder{{CGROUP_ID_IDLE}}.add_sampled({500});
  const auto usages = attribute({busy, idle}, 0, 1530, 8);
  EXPECT_EQ(sum_by_cgroup(usages, 1),
            (CountsByCgroup{{CGROUP_ID_ROOT, 30}, {kFirst, 1000}, {CGROUP_ID_IDLE, 500}}));
  EXPECT_EQ(sum_by_cgroup(usages, 2), (CountsByCgroup{{CGROUP_ID_UNKNOWN, 1}, {kFirst, 7}}));
  EXPECT_EQ(sum_by_cgroup(attribute({busy, idle}, 0, 1100), 1),
            (CountsByCgroup{{kFirst, 1000}, {CGROUP_ID_IDLE, 100}}));
}

TEST_F(CountEstimatorTest, AnyRowsSumToExactlyTheNodesCounts) {
  std::mt19937_64 generator(1);
  const auto draw = [&](int max_bits) { return generator() >> (63 - generator() % max_bits); };
  for (int iteration = 0; iteration < 2000; ++iteration) {
    std::vector<RowBuilder> builders(generator() % 6);
    for (RowBuilder& row : builders) {
      row.key = {generator() % 8 == 0 ? CGROUP_ID_CALIBRATION : generator() % 5};
      for (uint64_t i = generator() % 4; i > 0; --i) {
        const uint64_t time_ns = draw(32);
        row.add_sampled({time_ns, draw(24), draw(20), generator() % (time_ns + 1)},
                        WEIGHT_ONE + draw(14));
      }
      if (generator() % 2 == 0) row.add_unsampled({draw(32), 0, draw(20)});
      if (generator() % 4 == 0 && row.key.cgroup_id != CGROUP_ID_CALIBRATION) {
        row.previous_key = {1 + generator() % 4};
        row.header.previous_key_ns = generator() % (row.header.measured.time_ns + 1);
      }
      row.header.switch_count = draw(16);
    }
    const uint64_t node_counts[] = {draw(40), draw(40), draw(20)};
    const auto usages = attribute(builders, node_counts[0], node_counts[1], node_counts[2]);
    for (size_t event_index = 0; event_index < 3; ++event_index) {
      __uint128_t sum = 0;
      for (const Usage& usage : usages) sum += usage.counts[event_index];
      ASSERT_TRUE(sum == node_counts[event_index]) << iteration << " " << event_index;
    }
  }
}

}  // namespace
}  // namespace hwperf

// The overhead limiter and the estimator together, on a simulated CPU. This covers read costs that
// no machine at hand has.
#include <gtest/gtest.h>

#include <random>

#include "tests/unit/attribution/row_builder.h"

namespace hwperf {
namespace {

constexpr double kBudgetRatio = 0.005;
constexpr uint64_t kIntervalNs = 15'000'000'000;

struct SimulatedWorkload {
  double slice_weight;  // How often it runs, relative to the others.
  double mean_slice_ns;
  double count_per_ns;
  uint32_t tokens = 0;
  uint64_t slice_started_ns = 0;
};

class SimulatedCpu {
 public:
  SimulatedCpu(std::vector<SimulatedWorkload> workloads, uint64_t read_cost_ns)
      : workloads_(std::move(workloads)), read_cost_ns_(read_cost_ns) {}

  // Runs for kIntervalNs. Workload i has the cgroup id 10 + i.
  void run_interval() {
    std::vector<RowBuilder> rows;
    std::vector<double> slice_weights;
    for (const SimulatedWorkload& workload : workloads_) {
      rows.push_back({{10 + rows.size()}});
      slice_weights.push_back(workload.slice_weight);
    }
    std::discrete_distribution<size_t> pick_workload(slice_weights.begin(), slice_weights.end());
    expected.clear();
    cost_ns = 0;
    uint64_t node_count = 0;
    for (const uint64_t end_ns = now_ns_ + kIntervalNs; now_ns_ < end_ns;) {
      const size_t index = pick_workload(generator_);
      const uint64_t count = run_slice(workloads_[index], rows[index]);
      expected[10 + index] += count;
      node_count += count;
    }
    actual = sum_by_cgroup(
        estimator_.attribute_interval(view_rows(rows), {&node_count, 1}, Time(Duration(now_ns_))));
  }

  CountsByCgroup expected;
  CountsByCgroup actual;
  uint64_t cost_ns = 0;

 private:
  uint64_t run_slice(SimulatedWorkload& workload, RowBuilder& row) {
    const uint64_t elapsed_ns = now_ns_ - std::exchange(workload.slice_started_ns, now_ns_);
    const uint32_t inverse_probability =
        draw_sample(&limiter_, &workload.tokens, elapsed_ns, generator_());
    const bool reads = std::exchange(was_sampled_, inverse_probability > 0) || was_sampled_;
    const uint64_t overhead_ns = reads ? read_cost_ns_ : 0;
    if (reads) add_read_cost(&limiter_, now_ns_, overhead_ns, double{WEIGHT_ONE} / kBudgetRatio);
    const double work_ns = workload.mean_slice_ns * factor_(generator_);
    const RowBuilder::Slice slice{
        static_cast<uint64_t>(work_ns) + overhead_ns,
        static_cast<uint64_t>(work_ns * workload.count_per_ns * factor_(generator_)), overhead_ns};
    inverse_probability > 0 ? row.add_sampled(slice, inverse_probability)
                            : row.add_unsampled(slice);
    cost_ns += overhead_ns;
    now_ns_ += slice.time_ns;
    return slice.count;
  }

  std::vector<SimulatedWorkload> workloads_;
  uint64_t read_cost_ns_;
  std::mt19937 generator_{1};
  std::uniform_real_distribution<> factor_{0.5, 1.5};
  overhead_limiter limiter_{};
  bool was_sampled_ = false;
  uint64_t now_ns_ = kIntervalNs;
  CountEstimator estimator_{1, {}};
};

class SliceSampling : public testing::TestWithParam<uint64_t> {};

TEST_P(SliceSampling, FastWorkloadsAreCloseALightOneIsExactAndTheBudgetHolds) {
  SimulatedCpu cpu({{1000, 20'000, 1}, {1000, 60'000, 0.1}, {500, 40'000, 0}, {0.1, 500'000, 3}},
                   GetParam());
  cpu.run_interval();
  cpu.run_interval();
  EXPECT_NEAR(cpu.actual[10], cpu.expected[10], 0.03 * cpu.expected[10]);
  EXPECT_NEAR(cpu.actual[11], cpu.expected[11], 0.03 * cpu.expected[11]);
  EXPECT_EQ(cpu.actual[12], 0);
  EXPECT_EQ(cpu.actual[13], cpu.expected[13]);
  EXPECT_EQ(cpu.actual[CGROUP_ID_UNKNOWN], 0);
  EXPECT_NEAR(cpu.cost_ns, kBudgetRatio * kIntervalNs, 0.05 * kBudgetRatio * kIntervalNs);
}

TEST_P(SliceSampling, EverySliceIsSampledWithinTheBudget) {
  const double slice_ns = 1.25 * static_cast<double>(GetParam()) / kBudgetRatio;
  SimulatedCpu cpu({{1, slice_ns, 1}, {1, slice_ns, 0.1}}, GetParam());
  cpu.run_interval();
  EXPECT_EQ(cpu.actual, cpu.expected);
}

// On bare metal, and where each counter read traps to a hypervisor.
INSTANTIATE_TEST_SUITE_P(ReadCostNs, SliceSampling, testing::Values(700, 15'000));

}  // namespace
}  // namespace hwperf

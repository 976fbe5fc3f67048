#include "core/counters/cpu_counters.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "core/counters/cpu_hotplug_monitor.h"
#include "tests/fakes/fake_pmu.h"
#include "tests/fakes/fake_tree.h"

namespace hwperf {
namespace {

TEST(CpuCounters, RegroupsAStarvedGroupOnceItFitsAndLosesNoCountToTheProbes) {
  const Event event{.kind = EventKind::kCore, .encodings = {{.type = PERF_TYPE_RAW}}};
  const EventSelection plan{{event, event}, {{0, 1}}};
  FakePmu pmu;
  CpuCounters counters(0, plan, pmu);
  Time now = Clock::now();
  const auto run_for = [&](int seconds) {
    for (int i = 0; i < seconds; ++i) {
      pmu.advance_time(1);
      counters.read();
      counters.open_missing(now += std::chrono::seconds(1));
    }
  };
  pmu.get_running_ratio = [](size_t member_count) { return member_count == 1 ? 1 : 0; };
  counters.open_missing(now);
  run_for(150);
  EXPECT_TRUE(counters.is_split(0));
  EXPECT_EQ(pmu.get_open_counters().size(), 2);

  pmu.get_running_ratio = [](size_t) { return 1; };
  run_for(65);
  EXPECT_FALSE(counters.is_split(0));
  EXPECT_EQ(pmu.get_open_counters().size(), 2);
  // Only the first second, in which the group starved, is missing.
  for (const CounterState& state : counters.states()) EXPECT_EQ(state.total.count, 214'000);
}

TEST(CpuCounters, ReadsAGroupOnlyIfTheSnapshotIsIncompleteOrItsTimeHasStopped) {
  const Event event{.kind = EventKind::kCore, .encodings = {{.type = PERF_TYPE_RAW}}};
  const EventSelection plan{{event, event}, {{0, 1}}};
  FakePmu pmu;
  CpuCounters counters(0, plan, pmu);
  Time now = Clock::now();
  counters.open_missing(now);
  counters.read({}, now);
  const auto take_snapshot = [&] {
    pmu.advance_time(1);
    now += std::chrono::seconds(1);
    RawCounts snapshot;
    for (const FakePmu::Counter& counter : pmu.get_open_counters()) {
      snapshot.push_back({{counter.count, counter.enabled_ns, counter.running_ns}});
    }
    return snapshot;
  };

  pmu.unreadable_cpus = {0};  // So that each read() counts as an error.
  pmu.get_running_ratio = [](size_t) { return 0.5; };
  RawCounts snapshot = take_snapshot();
  counters.read(snapshot, now);
  EXPECT_EQ(counters.read_error_count(), 0);
  EXPECT_EQ(counters.states()[1].total.count, 1000);

  snapshot = take_snapshot();
  snapshot[1].reset();
  counters.read(snapshot, now);
  EXPECT_EQ(counters.read_error_count(), 1);

  pmu.unreadable_cpus = {};
  pmu.cycle_cpu_offline(0);
  snapshot = take_snapshot();
  counters.read(snapshot, now);
  EXPECT_TRUE(pmu.get_open_counters().empty());
}

TEST(MultiplexScaler, CarriesAShortWaitButNotStarvation) {
  constexpr CounterValue kWaiting{.enabled_ns = 200'000'000};
  constexpr CounterValue kRunning{.enabled_ns = 1, .running_ns = 1};
  MultiplexScaler scaler;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(scaler.add_interval(kWaiting, 2), 0);
  EXPECT_EQ(scaler.add_interval(kRunning, 2), 400'000'000);
  for (int i = 0; i < 2; ++i) scaler.add_interval(kWaiting);
  EXPECT_TRUE(scaler.is_starved());
  EXPECT_EQ(scaler.add_interval(kRunning), 0);
  EXPECT_FALSE(scaler.is_starved());
}

TEST(CpuHotplugMonitor, DetectsNewCpusAndARecreatedTopologyDirectory) {
  const FakeTree tree;
  const std::string directory = "sys/devices/system/cpu/";
  tree.write(directory + "online", "0\n");
  tree.write(directory + "cpu0/topology/core_id", "0\n");
  const CpuHotplugMonitor monitor(tree.paths());
  const auto generations = monitor.read_generations({0});
  tree.write(directory + "online", "0-1\n");
  EXPECT_EQ(monitor.poll_online_cpus(), (CpuList{0, 1}));
  EXPECT_EQ(monitor.read_generations({0}), generations);
  std::filesystem::rename(tree.path(directory + "cpu0"), tree.path("removed"));
  tree.write(directory + "cpu0/topology/core_id", "0\n");
  EXPECT_NE(monitor.read_generations({0}), generations);
}

}  // namespace
}  // namespace hwperf

#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/stat.h>

#include <future>

#include "tests/unit/accelerator/fixture.h"

namespace hwperf::accelerator {
namespace {

// An accumulator with one reading per second. PID N is in the cgroup "/" + N % 5.
class AccumulatorFixture {
 public:
  explicit AccumulatorFixture(AccumulatorLimits limits = kTestLimits) : accumulator_(limits) {}

  void add_reading(double busy, const std::map<int, double>& by_pid, bool is_attributed = true) {
    Reading reading{.seconds = 1};
    reading.add_busy(kCompute, busy);
    reading.attributed_engines[kCompute] = is_attributed;
    std::vector<ProcessLabels> labels;
    for (const auto& [pid, seconds] : by_pid) {
      reading.get_process(pid).add_busy(kCompute, seconds);
      reading.get_process(pid).add_memory(1);
      labels.push_back({pid, "p", {.cgroup = "/" + std::to_string(pid % 5)}});
    }
    std::vector<const ProcessLabels*> pointers(labels.size());
    for (size_t i = 0; i < labels.size(); ++i) pointers[i] = &labels[i];
    accumulator_.add_reading(std::move(reading), pointers, now_ += std::chrono::seconds(1));
  }

  void reconfigure(const AccumulatorLimits& limits, WorkloadRules rules = {}) {
    accumulator_.reconfigure(limits, WorkloadResolver(std::move(rules), nullptr), now_);
  }

  Scrape scrape(double seconds_later = 1) const {
    Metrics metrics;
    accumulator_.write_metrics(now_ + from_seconds(seconds_later), true, metrics);
    return Scrape(metrics);
  }

 private:
  DeviceAccumulator accumulator_;
  Time now_;
};

TEST(AcceleratorAccumulator, InvariantsHoldForArbitraryReadings) {
  EXPECT_TRUE(rc::check([] {
    const auto draw_integer = [](int max_value) {
      return *rc::gen::resize(100, rc::gen::inRange(0, max_value + 1));
    };
    const size_t max_process_count = draw_integer(4);
    const size_t max_workload_count = draw_integer(3);
    AccumulatorFixture fixture({max_process_count,
                                from_seconds(draw_integer(3)),
                                {max_workload_count, from_seconds(draw_integer(5))}});
    Scrape last;
    Scrape older;
    for (int step = 0; step < 12; ++step) {
      std::map<int, double> by_pid;
      for (int remaining_count = draw_integer(4); remaining_count > 0; --remaining_count)
        by_pid[1 + draw_integer(11)] = draw_integer(10) / 10.0;
      fixture.add_reading(draw_integer(10) / 10.0, by_pid);
      const Scrape scrape = fixture.scrape(draw_integer(4) / 4.0);
      RC_ASSERT(scrape.find_violation(last).value_or("none") == "none");
      RC_ASSERT(scrape.count_series("process_busy_seconds_total") <= max_process_count + 1);
      RC_ASSERT(scrape.count_series("workload_busy_seconds_total") <= max_workload_count + 1);
      // Also for a scraper that sees only every fourth reading.
      if (step % 4 == 0)
        RC_ASSERT(scrape.find_violation(std::exchange(older, scrape)).value_or("none") == "none");
      last = scrape;
    }
  }));
}

TEST(AcceleratorAccumulator, SeriesContinuesOnlyWithinTheResumeWindow) {
  AccumulatorFixture fixture;
  const auto get_total_after_pause = [&](int seconds) {
    for (int i = 0; i < seconds; ++i) fixture.add_reading(0, {});
    EXPECT_EQ(fixture.scrape().count_series("process_busy_seconds_total"), 0U);
    fixture.add_reading(1, {{1, 1}});
    EXPECT_EQ(fixture.scrape().find_violation({}), std::nullopt);
    return fixture.scrape().get_value("process_busy_seconds_total");
  };
  EXPECT_EQ(get_total_after_pause(0), 1);
  EXPECT_EQ(get_total_after_pause(62), 2);
  EXPECT_EQ(get_total_after_pause(400), 1);
  EXPECT_EQ(fixture.scrape().get_value("workload_busy_seconds_total"), 3);
}

TEST(AcceleratorAccumulator, CarryOverPreventsDrift) {
  AccumulatorFixture fixture;
  for (int i = 0; i < 50; ++i) {
    fixture.add_reading(0, {{1, 1}});
    fixture.add_reading(1, {{1, 0}});
  }
  EXPECT_EQ(fixture.scrape().get_value("process_busy_seconds_total"), 50);
  EXPECT_EQ(fixture.scrape().get_value("unattributed_seconds_total"), 0);
}

TEST(AcceleratorAccumulator, CarryOverIsCapped) {
  AccumulatorFixture fixture;
  for (int i = 0; i < 100; ++i) fixture.add_reading(0.5, {{1, 1}});
  for (int i = 0; i < 20; ++i) fixture.add_reading(1, {{1, 0}});
  EXPECT_EQ(fixture.scrape().get_value("process_busy_seconds_total"),
            50 + DeviceAccumulator::kMaxCarryOverSeconds);
}

TEST(AcceleratorAccumulator, ReportedTimeHasPriorityOverCarryOver) {
  AccumulatorFixture fixture;
  for (int i = 0; i < 10; ++i) fixture.add_reading(0.5, {{1, 1}, {2, 0}});
  for (int i = 0; i < 4; ++i) fixture.add_reading(1, {{1, 0}, {2, 1}});
  EXPECT_EQ(fixture.scrape().get_value("process_busy_seconds_total", make_pid_labels(1)), 5);
  EXPECT_EQ(fixture.scrape().get_value("process_busy_seconds_total", make_pid_labels(2)), 4);
}

TEST(AcceleratorAccumulator, CountersAreInterpolatedBetweenReadings) {
  AccumulatorFixture fixture;
  fixture.add_reading(0.8, {});
  EXPECT_DOUBLE_EQ(fixture.scrape(0.25).get_value("busy_seconds_total"), 0.2);
  EXPECT_DOUBLE_EQ(fixture.scrape(5).get_value("busy_seconds_total"), 0.8);
}

TEST(AcceleratorAccumulator, ProcessesPastTheLimitShareASeriesAndKeepTheirWorkloads) {
  AccumulatorFixture fixture({1, kTestLimits.process_retention, kTestLimits.workloads});
  fixture.add_reading(1, {{1, 0.5}, {2, 0.25}, {3, 0.25}});
  EXPECT_EQ(fixture.scrape().get_value("process_busy_seconds_total", {{"pid", "other"}}), 0.5);
  EXPECT_EQ(fixture.scrape().get_value("workload_busy_seconds_total", {{"cgroup", "/3"}}), 0.25);
}

// Returns the number of series in all process and workload families that have `labels`.
size_t count_labeled_series(const Scrape& scrape, const LabelMap& labels) {
  size_t count = 0;
  for (const char* family : {"process_busy_seconds_total", "process_memory_used_bytes",
                             "workload_busy_seconds_total", "workload_memory_used_bytes"}) {
    count += scrape.count_series(family, labels);
  }
  return count;
}

AccumulatorLimits make_workload_limits(size_t max_count, double retention_seconds = 3600) {
  return {128, std::chrono::minutes(1), {max_count, from_seconds(retention_seconds)}};
}

TEST(AcceleratorAccumulator, InvariantsHoldAcrossArbitraryReloads) {
  EXPECT_TRUE(rc::check([] {
    const auto draw_integer = [](int max_value) {
      return *rc::gen::resize(100, rc::gen::inRange(0, max_value + 1));
    };
    AccumulatorFixture fixture;
    Scrape last;
    for (int step = 0; step < 6; ++step) {
      const size_t max_workload_count = draw_integer(3);
      const std::string excluded = "/" + std::to_string(draw_integer(4));
      WorkloadRules rules;
      rules.exclude.emplace_back(excluded);
      fixture.add_reading(1, {{1 + draw_integer(4), 0.5}, {6 + draw_integer(4), 0.75}});
      fixture.reconfigure(make_workload_limits(max_workload_count, draw_integer(4)),
                          std::move(rules));
      const Scrape scrape = fixture.scrape(draw_integer(4) / 4.0);
      RC_ASSERT(scrape.find_violation(last).value_or("none") == "none");
      RC_ASSERT(count_labeled_series(scrape, {{"cgroup", excluded}}) == 0U);
      RC_ASSERT(scrape.count_series("workload_busy_seconds_total") <= max_workload_count + 1);
      last = scrape;
    }
  }));
}

TEST(AcceleratorAccumulator, WorkloadLimitAppliesToProcessSeries) {
  AccumulatorFixture fixture(make_workload_limits(1));
  const LabelMap other = {{"cgroup", "other"}};
  const auto add_reading_and_scrape = [&] {
    fixture.add_reading(1, {{1, 0.75}, {2, 0.25}});
    EXPECT_EQ(fixture.scrape().find_violation({}), std::nullopt);
    return fixture.scrape();
  };
  const Scrape limited = add_reading_and_scrape();
  EXPECT_EQ(count_labeled_series(limited, {{"cgroup", "/2"}}), 0U);
  EXPECT_EQ(limited.get_value("process_busy_seconds_total", {{"pid", "2"}, {"cgroup", "other"}}),
            0.25);
  EXPECT_EQ(limited.get_value("workload_busy_seconds_total", other), 0.25);

  fixture.reconfigure(make_workload_limits(2));
  const Scrape raised = add_reading_and_scrape();
  EXPECT_EQ(count_labeled_series(raised, {{"cgroup", "/2"}}), 4U);
  EXPECT_EQ(raised.count_series("process_busy_seconds_total", other), 0U);

  fixture.reconfigure(make_workload_limits(1));
  const Scrape lowered = add_reading_and_scrape();
  EXPECT_EQ(count_labeled_series(lowered, {{"cgroup", "/2"}}), 0U);
  EXPECT_EQ(lowered.get_value("workload_busy_seconds_total", other), 0.5);
  EXPECT_EQ(lowered.get_value("workload_busy_seconds_total", {{"cgroup", "/1"}}), 2.25);
}

TEST(AcceleratorAccumulator, FullTableEvictsAWorkloadWithoutProcesses) {
  AccumulatorFixture fixture(make_workload_limits(1));
  fixture.add_reading(1, {{1, 1}});
  for (int i = 0; i < 61; ++i) fixture.add_reading(0, {});
  fixture.add_reading(0.5, {{2, 0.5}});
  EXPECT_EQ(fixture.scrape().get_value("workload_busy_seconds_total"), 0.5);
  EXPECT_EQ(fixture.scrape().get_value("retired_seconds", {{"scope", "workload"}}), 1);
}

TEST(AcceleratorAccumulator, ExitedProcessKeepsOnlyItsCountersForTheDefaultRetention) {
  AccumulatorFixture fixture({128, Settings().get_duration(kRetention), kTestLimits.workloads});
  fixture.add_reading(1, {{1, 1}});
  EXPECT_EQ(count_labeled_series(fixture.scrape(), {}), 4U);
  fixture.add_reading(0, {});
  EXPECT_EQ(count_labeled_series(fixture.scrape(), {}), 2U);
  for (int i = 1; i < 300; ++i) fixture.add_reading(0, {});
  EXPECT_EQ(fixture.scrape().get_value("process_busy_seconds_total"), 1);
}

TEST(AcceleratorAccumulator, LiveProcessEvictsTheOldestRetainedSeries) {
  for (const auto& [max_process_count, max_workload_count] :
       {std::pair<size_t, size_t>{3, 9}, {9, 3}, {3, 3}}) {
    AccumulatorLimits limits = make_workload_limits(max_workload_count);
    limits.max_process_count = max_process_count;
    AccumulatorFixture fixture(limits);
    fixture.add_reading(1, {{3, 0.5}, {4, 0.5}});
    fixture.add_reading(1, {{2, 1}});
    fixture.add_reading(1, {{1, 0.75}, {4, 0.25}});
    const Scrape scrape = fixture.scrape();
    const std::string family = "process_busy_seconds_total";
    EXPECT_EQ(scrape.get_value(family, {{"pid", "1"}, {"cgroup", "/1"}}), 0.75);
    EXPECT_EQ(scrape.get_value(family, make_pid_labels(2)), 1);
    EXPECT_EQ(scrape.get_value(family, make_pid_labels(4)), 0.75);
    EXPECT_EQ(scrape.count_series(family), 3U);
    EXPECT_EQ(scrape.find_violation({}), std::nullopt);
  }
}

TEST(AcceleratorAccumulator, WorkloadRetentionStartsAtItsMostRecentProcess) {
  AccumulatorFixture fixture;
  fixture.add_reading(1, {{6, 1}});
  for (int i = 0; i < 20; ++i) fixture.add_reading(1, {{1, 1}});
  fixture.reconfigure({128, Duration::zero(), {10, std::chrono::seconds(10)}});
  fixture.add_reading(0, {});
  EXPECT_EQ(fixture.scrape().get_value("workload_busy_seconds_total"), 21);
}

TEST(AcceleratorAccumulator, ProcessCountersAreAbsentWhileAttributionIsUnavailable) {
  AccumulatorFixture fixture;
  fixture.add_reading(1, {{1, 1}});
  fixture.add_reading(1, {{1, 0}}, /*is_attributed=*/false);
  EXPECT_EQ(fixture.scrape().count_series("process_busy_seconds_total"), 0U);
  EXPECT_EQ(fixture.scrape().count_series("workload_busy_seconds_total"), 0U);
  EXPECT_EQ(fixture.scrape().get_value("process_memory_used_bytes"), 1);
  EXPECT_EQ(fixture.scrape().find_violation({}), std::nullopt);
  fixture.add_reading(1, {{1, 1}});
  EXPECT_EQ(fixture.scrape().get_value("process_busy_seconds_total"), 2);
}

TEST(AcceleratorAccumulator, WorkloadRetentionAppliesToProcessSeries) {
  for (const int retention_seconds : {5, 90}) {
    AccumulatorFixture fixture;
    fixture.add_reading(1, {{1, 1}});
    fixture.reconfigure(make_workload_limits(10, retention_seconds));
    for (int i = 1; i < retention_seconds; ++i) fixture.add_reading(0, {});
    EXPECT_EQ(count_labeled_series(fixture.scrape(), {{"cgroup", "/1"}}),
              retention_seconds < 60 ? 2U : 1U);
    for (int i = 0; i < 2; ++i) fixture.add_reading(0, {});
    EXPECT_EQ(count_labeled_series(fixture.scrape(), {{"cgroup", "/1"}}), 0U);
    EXPECT_EQ(fixture.scrape().sum_series("retired_seconds"), 2);
  }
}

TEST(AcceleratorRegistry, IncludeAndExcludeApplyFromTheReloadOn) {
  for (const auto rule_list : {&WorkloadRules::include, &WorkloadRules::exclude}) {
    const FakeTree tree;
    tree.write("proc/loadavg", "0 0 0 1/1 500\n");
    tree.link("proc/self/ns/pid", kHostNamespace);
    add_process(tree, 11, "a", "/public");
    add_process(tree, 12, "b", "/secret");
    DeviceRegistry registry(make_test_registry_config(tree));
    Time now;
    Scrape last;
    const auto scrape = [&] {
      Metrics metrics;
      registry.write_metrics(now += std::chrono::seconds(1), metrics);
      const Scrape earlier = std::exchange(last, Scrape(metrics));
      EXPECT_EQ(last.find_violation(earlier), std::nullopt);
      return last;
    };
    const auto add_report = [&] {
      Reading reading{.identity = {.vendor = "v", .device = "0"}, .seconds = 1};
      reading.add_busy(kCompute, 1);
      reading.processes = {{.pid = 11, .seconds = {0.75}, .memory_bytes = 1},
                           {.pid = 12, .seconds = {0.25}, .memory_bytes = 1}};
      registry.add_report({.readings = {reading}}, now += std::chrono::seconds(1));
    };
    const LabelMap secret = {{"cgroup", "/secret"}};
    for (int i = 0; i < 8; ++i) add_report();  // ProcessResolver then uses its cache.
    EXPECT_EQ(count_labeled_series(scrape(), secret), 4U);

    WorkloadRules rules;
    (rules.*rule_list).emplace_back(rule_list == &WorkloadRules::include ? "public" : "secret");
    registry.reconfigure(make_test_registry_config(tree, std::move(rules)));
    EXPECT_EQ(count_labeled_series(scrape(), secret), 0U);
    add_report();
    EXPECT_EQ(count_labeled_series(scrape(), secret), 0U);
    EXPECT_EQ(count_labeled_series(last, {{"cgroup", "other"}}), 4U);
    EXPECT_EQ(last.get_value("workload_busy_seconds_total", {{"cgroup", "other"}}), 0.25);
    EXPECT_EQ(last.get_value("workload_busy_seconds_total", {{"cgroup", "/public"}}), 6.75);

    registry.reconfigure(make_test_registry_config(tree));
    add_report();
    EXPECT_EQ(scrape().get_value("workload_busy_seconds_total", secret), 2.25);
  }
}

TEST(AcceleratorRegistry, BlockedLookupDelaysNeitherAScrapeNorAReload) {
  const FakeTree tree;
  tree.link("proc/self/ns/pid", kHostNamespace);
  add_process(tree, 11, "a", "/secret");
  const std::string stat_path = tree.path("proc/11/stat");
  const std::string stat_text = read_file(stat_path).value();
  tree.remove("proc/11/stat");
  ASSERT_EQ(::mkfifo(stat_path.c_str(), 0600), 0);
  DeviceRegistry registry(make_test_registry_config(tree));
  const Time now(std::chrono::seconds(1));
  const auto scrape = [&] {
    Metrics metrics;
    registry.write_metrics(now, metrics);
    return Scrape(metrics);
  };
  auto report_done = std::async(std::launch::async, [&] {
    registry.add_report(
        {.readings = {{.identity = {"v", "0"}, .processes = {{.pid = 11, .memory_bytes = 1}}}}},
        now);
  });
  {
    // open() returns once add_report() has opened the FIFO, which then blocks until the close.
    const Fd fifo(::open(stat_path.c_str(), O_WRONLY));
    EXPECT_EQ(scrape().count_series("up"), 0U);
    WorkloadRules rules;
    rules.exclude.emplace_back("secret");
    registry.reconfigure(make_test_registry_config(tree, std::move(rules)));
    ASSERT_EQ(::write(fifo.get(), stat_text.data(), stat_text.size()), std::ssize(stat_text));
  }
  report_done.get();
  EXPECT_EQ(scrape().get_value("up"), 1);
  EXPECT_EQ(count_labeled_series(scrape(), {{"cgroup", "/secret"}}), 0U);
  EXPECT_EQ(scrape().count_series("process_memory_used_bytes"), 0U);
}

TEST(AcceleratorRegistry, ReadingOlderThanTheLastScrapeDecreasesNoCounter) {
  const FakeTree tree;
  DeviceRegistry registry(make_test_registry_config(tree));
  const auto add_reading = [&](double busy, double time) {
    Reading reading{.identity = {.vendor = "v", .device = "0"}, .seconds = 1};
    reading.add_busy(kCompute, busy);
    registry.add_report({.readings = {reading}}, Time(from_seconds(time)));
  };
  const auto get_busy_seconds = [&](double time) {
    Metrics metrics;
    registry.write_metrics(Time(from_seconds(time)), metrics);
    return Scrape(metrics).get_value("busy_seconds_total", kComputeLabels);
  };
  add_reading(1, 10);
  const double scraped = get_busy_seconds(10.9);
  add_reading(0, 10.8);
  EXPECT_GE(get_busy_seconds(10.91), scraped);
}

}  // namespace
}  // namespace hwperf::accelerator

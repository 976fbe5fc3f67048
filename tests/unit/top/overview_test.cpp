#include "exporter/commands/top/overview.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "collectors/metrics.h"
#include "core/base/error.h"
#include "exporter/commands/top/output.h"
#include "exporter/scrape/text_serializer.h"

namespace hwperf::top {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kPodLabels = R"(namespace="ml",pod="train-0",container="app")";
constexpr std::string_view kPodName = "ml/train-0/app";

std::string format_status(std::string_view collector, double time, int success = 1,
                          int start_time = 1) {
  return fmt::format(
      "# HELP hwperf_build_info The version.\nhwperf_build_info{{version=\"1\"}} 1\n"
      "process_start_time_seconds {2}\n"
      "hwperf_scrape_collector_success{{collector=\"{0}\"}} {1}\n"
      "hwperf_scrape_collector_duration_seconds{{collector=\"{0}\"}} {3}\n",
      collector, success, start_time, 1e-3 + time * 1e-9);
}

std::string format_series(std::string_view event, std::string_view labels, double value) {
  return fmt::format("hwperf_workload_{}_total{{{}}} {}\n", event, labels, value);
}

std::string format_workload(std::string_view labels, double time, double cpus) {
  return format_series("clock_seconds", labels, cpus * time) +
         format_series("runqueue_wait_seconds", labels, 0.25 * time) +
         format_series("runqueue_wait_caused_seconds", labels, 0.125 * time) +
         format_series("estimated_seconds", labels, 0.5 * cpus * time);
}

// Four CPUs at `time`: the pod uses 1.5, `idle_labels` 0.5, and two are idle.
std::string format_node(double time, int start_time = 1,
                        std::string_view idle_labels = R"(cgroup="/")") {
  return format_status("workload", time, 1, start_time) +
         fmt::format(
             "hwperf_attribution_read_time_seconds {}\nhwperf_attribution_idle_seconds_total {}\n"
             "hwperf_attribution_expired_total{{event=\"clock_seconds\"}} 0\n",
             1000 + time, 2 * time) +
         format_workload(kPodLabels, time, 1.5) + format_workload(idle_labels, time, 2.5);
}

double get_number(const Table& table, std::string_view name, std::string_view key) {
  const size_t column = std::ranges::find(table.columns, key, &Column::key) - table.columns.begin();
  for (const Row& row : table.rows) {
    if (row.cells.back().text == name) return row.cells.at(column).number;
  }
  throw Error("no row is named {}", name);
}

double get_workload_number(const Overview& overview, std::string_view name, std::string_view key) {
  return get_number(overview.tables[kWorkloadTable], name, key);
}

Overview build_overview(std::initializer_list<std::string> scrapes) {
  OverviewBuilder builder;
  Overview overview;
  for (const std::string& text : scrapes) overview = builder.add_scrape(text);
  return overview;
}

TEST(TopOverview, RatesUseTheExportersClockAndExcludeIdleTime) {
  const Overview overview = build_overview({format_node(10), format_node(14)});
  EXPECT_EQ(get_workload_number(overview, kPodName, "cpus"), 1.5);
  EXPECT_EQ(get_workload_number(overview, kPodName, "wait"), 0.25);
  EXPECT_EQ(get_workload_number(overview, kPodName, "caused"), 0.125);
  EXPECT_EQ(get_workload_number(overview, "/", "cpus"), 0.5);
  EXPECT_EQ(format_cpu_summary(overview), "2.00 CPUs busy, 2.00 idle, over 4.0 s");
}

TEST(TopOverview, IdleTimeIsInOtherIfTheRootCgroupIsFilteredOut) {
  const Overview overview = build_overview(
      {format_node(10, 1, R"(cgroup="other")"), format_node(14, 1, R"(cgroup="other")")});
  EXPECT_EQ(get_workload_number(overview, "other", "cpus"), 0.5);
}

TEST(TopOverview, HardwareColumnsAreRatiosOfIncreases) {
  const auto format_scrape = [](double time) {
    return format_node(time) + format_series("cycles", kPodLabels, 7 + 100 * time) +
           format_series("instructions", kPodLabels, 250 * time) +
           format_series("llc_references", kPodLabels, 40 * time) +
           format_series("llc_misses", kPodLabels, 10 * time) +
           format_series("cycles", R"(cgroup="/")", 5) +
           format_series("instructions", R"(cgroup="/")", 5);
  };
  const Overview overview = build_overview({format_scrape(10), format_scrape(12)});
  EXPECT_EQ(format_overview_text(overview, {}, ""),
            "2.00 CPUs busy, 2.00 idle, over 2.0 s\n\n"
            "CPUS v   WAIT  CAUSED    IPC  LLC-MISS/S  LLC-MISS%   EST%  WORKLOAD\n"
            "  1.50   0.25    0.12   2.50          10        25%    50%  ml/train-0/app\n"
            "  0.50   0.25    0.12      -           -          -    50%  /\n");
}

TEST(TopOverview, AbsentColumnsHaveANoteForEachCause) {
  const std::string reason = "hwperf_event_available{event=\"instructions\",reason=\"no_pmu\"} 0\n";
  const Overview overview = build_overview({format_node(1) + reason, format_node(2) + reason});
  EXPECT_THAT(overview.notes,
              ElementsAre(HasSubstr("No LLC-MISS/S, LLC-MISS%: The exporter's --event"),
                          testing::MatchesRegex("No IPC: .* has no PMU .*no_pmu.*")));
  EXPECT_EQ(overview.tables[kWorkloadTable].columns.size(), 4);
}

TEST(TopOverview, ARestartGivesNoRatesUntilTheSecondScrape) {
  // The new process's totals may be below or above the old ones.
  for (const double time : {1.0, 500.0}) {
    OverviewBuilder builder;
    builder.add_scrape(format_node(10));
    builder.add_scrape(format_node(12));
    const Overview overview = builder.add_scrape(format_node(time, 2));
    EXPECT_TRUE(overview.is_measuring);
    EXPECT_THAT(overview.tables[kWorkloadTable].rows, IsEmpty());
    EXPECT_EQ(get_workload_number(builder.add_scrape(format_node(time + 2, 2)), kPodName, "cpus"),
              1.5);
  }
}

TEST(TopOverview, ARepeatedCollectionKeepsTheRates) {
  EXPECT_TRUE(build_overview({format_node(10), format_node(10)}).is_measuring);
  const Overview overview = build_overview(
      {format_node(10), format_node(12), format_node(12) + "process_cpu_seconds_total 3\n"});
  EXPECT_EQ(get_workload_number(overview, kPodName, "cpus"), 1.5);
}

TEST(TopOverview, ANewOrResetSeriesHasNoRate) {
  const Overview overview =
      build_overview({format_node(10) + format_workload(R"(cgroup="/reset")", 10, 1),
                      format_node(12) + format_workload(R"(cgroup="/reset")", 1, 1) +
                          format_workload(R"(cgroup="/new")", 500, 1)});
  EXPECT_TRUE(std::isnan(get_workload_number(overview, "/reset", "cpus")));
  EXPECT_TRUE(std::isnan(get_workload_number(overview, "/new", "cpus")));
}

TEST(TopOverview, BusyCpusIncludeNewAndExpiredWorkloads) {
  // Of a series' repeated samples, Scrape keeps the first.
  const Overview overview =
      build_overview({format_node(10) + format_workload(R"(cgroup="/expired")", 10, 1),
                      "hwperf_attribution_expired_total{event=\"clock_seconds\"} 10\n" +
                          format_node(12) + format_workload(R"(cgroup="/new")", 1, 1)});
  EXPECT_EQ(overview.busy_cpus, 2.5);
}

TEST(TopOverview, AbsentWorkloadsHaveANote) {
  const std::pair<std::string, std::string> cases[] = {
      {format_status("pmu", 1), "collector is off"},
      {format_status("workload", 1, 0), "failed or timed out"},
      {format_status("workload", 1) + "hwperf_attribution_available{reason=\"no_btf\"} 0\n", "BTF"},
      {format_status("workload", 1), "too old"}};
  for (const auto& [text, expected] : cases) {
    const Overview overview = build_overview({format_node(0), text});
    EXPECT_THAT(overview.notes, ElementsAre(HasSubstr(expected)));
    EXPECT_FALSE(overview.is_measuring);
    EXPECT_THAT(overview.tables[kWorkloadTable].rows, IsEmpty());
  }
}

TEST(TopOverview, AcceleratorProcessesShowTheirBusiestEngine) {
  const auto format_scrape = [](double time) {
    return format_status("accelerator", time) + fmt::format(R"(
hwperf_accelerator_up{{{0}}} 1
hwperf_accelerator_up{{vendor="amd",device="card1"}} 0
hwperf_accelerator_observed_seconds_total{{{0}}} {2}
hwperf_accelerator_unattributed_seconds_total{{{0},engine="compute"}} {3}
hwperf_accelerator_process_busy_seconds_total{{{0},engine="compute",pid="7",comm="av",{1}}} {3}
hwperf_accelerator_process_busy_seconds_total{{{0},engine="decode",pid="7",comm="av",{1}}} {4}
hwperf_accelerator_process_memory_used_bytes{{{0},partition="1",pid="7",comm="av",{1}}} 3221225472
hwperf_accelerator_process_busy_seconds_total{{{0},engine="compute",pid="8",comm="exited",{1}}} 5
hwperf_accelerator_process_memory_used_bytes{{{0},pid="9",comm="new",cgroup="/a",job_id="4"}} 1048576
)",
                                                            R"(vendor="nvidia",device="0")",
                                                            kPodLabels, time, time / 10, time / 2);
  };
  EXPECT_TRUE(build_overview({format_scrape(10)}).is_measuring);
  EXPECT_EQ(format_overview_text(build_overview({format_scrape(10), format_scrape(20)}), {}, ""),
            "No workloads: The exporter's workload collector is off.\n"
            "Accelerators that are down: amd/card1.\n\n"
            "BUSY% v  MEMORY  DEVICE      PID  COMMAND  ENGINE   WORKLOAD\n"
            "    50%  3.0GiB  nvidia/0      7  av       decode   ml/train-0/app\n"
            "    10%       -  nvidia/0      -  -        compute  (unattributed)\n"
            "      -  1.0MiB  nvidia/0      9  new      -        job 4 (/a)\n");
}

TEST(TopOverview, AContainerIdIsAbbreviated) {
  const std::string cgroup = "/docker-" + std::string(64, 'a') + ".scope";
  EXPECT_EQ(format_workload_name({{"cgroup", cgroup}, {"container", "web"}}),
            "web (/docker-aaaaaaaaaaaa.scope)");
}

TEST(TopScrape, RejectsOtherResponses) {
  for (const char* text : {"", "<html>\n", "node_load1 1\n", "hwperf_build_info{a=\"b\" 1\n"}) {
    EXPECT_THROW(Scrape{text}, Error) << text;
  }
  EXPECT_THROW(parse_labels(R"(a="b\")"), Error);
}

RC_GTEST_PROP(TopScrape, ReadsWhatTheExporterSerializes, (int value)) {
  const auto name = *rc::gen::nonEmpty(
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("a \\\"\n\r{},=#n\x1b"))));
  Metrics metrics;
  metrics.declare_gauge("hwperf_build_info", "").add({{"a", name}, {"b", name}}, value);
  const std::string text(TextSerializer().serialize_metrics({{&metrics}}));
  const Scrape scrape(text);
  const auto& [label_text, actual] = *scrape.get_family("hwperf_build_info").begin();
  RC_ASSERT(actual == value);
  RC_ASSERT((parse_labels(label_text) == Labels{{"a", name}, {"b", name}}));
}

}  // namespace
}  // namespace hwperf::top

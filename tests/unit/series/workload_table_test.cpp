#include "collectors/workload/workload_table.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace hwperf {
namespace {

using namespace std::chrono_literals;
using TotalsByCgroup = std::map<std::string, double>;

// A WorkloadTable with a simulated clock and a retention of one minute.
struct TableFixture {
  explicit TableFixture(size_t limit) { reload(limit); }

  void reload(size_t limit, WorkloadRules rules = {}, std::vector<std::string> columns = {"a"}) {
    const auto resolver =
        std::make_shared<WorkloadResolver>(std::move(rules), std::make_shared<PodNames>(""));
    table.configure({resolver, {limit, 60s}, std::move(columns)},
                    {live_ids.begin(), live_ids.end()}, now);
  }

  void add_count(uint64_t id, const std::string& path, uint64_t count) {
    live_ids.insert(id);
    table.add_counts(id, &path, {&count, 1});
  }

  void remove_cgroup(uint64_t id) {
    live_ids.erase(id);
    table.remove_cgroup(id, now);
  }

  TotalsByCgroup scrape_totals(size_t column = 0) {
    TotalsByCgroup totals;
    table.publish(now, [&](const auto&, const WorkloadTable::Table& series) {
      for (const auto& [workload, one] : series.exported()) {
        totals[workload.cgroup] = one.value.get_total(column);
      }
      totals["other"] = series.overflow().get_total(column);
      expired = series.get_removed_sum().get_total(column);
    });
    return totals;
  }

  WorkloadTable table;
  std::set<uint64_t> live_ids;
  Time now;
  double expired = 0;
};

TEST(WorkloadTable, AFinishedWorkloadIsScrapedBeforeItExpires) {
  TableFixture fixture(10);
  fixture.add_count(2, "/a", 5);
  fixture.remove_cgroup(2);
  fixture.now += 1h;
  EXPECT_EQ(fixture.scrape_totals(), (TotalsByCgroup{{"/a", 5}, {"other", 0}}));
  EXPECT_EQ(fixture.scrape_totals(), (TotalsByCgroup{{"other", 0}}));
  EXPECT_EQ(fixture.expired, 5);
}

TEST(WorkloadTable, AWorkloadThatReturnsJustBeforeItsExpiryContinues) {
  TableFixture fixture(10);
  fixture.add_count(2, "/timer", 20);
  fixture.remove_cgroup(2);
  fixture.scrape_totals();
  fixture.now += 1h;
  fixture.add_count(3, "/timer", 5);
  EXPECT_EQ(fixture.scrape_totals()["/timer"], 25);
}

TEST(WorkloadTable, AReloadKeepsIdleWorkloadsAndDoesNotRestartARetention) {
  TableFixture fixture(10);
  fixture.add_count(2, "/idle", 7);
  fixture.add_count(3, "/finished", 9);
  fixture.remove_cgroup(3);
  fixture.scrape_totals();
  for (int i = 0; i < 7; ++i) {
    fixture.now += 10s;
    fixture.reload(10);
  }
  EXPECT_EQ(fixture.scrape_totals(), (TotalsByCgroup{{"/idle", 7}, {"other", 0}}));
  fixture.now += 1h;
  EXPECT_EQ(fixture.scrape_totals(), (TotalsByCgroup{{"/idle", 7}, {"other", 0}}));
}

TEST(WorkloadTable, PastTheLimitCountsOverflowUntilASeriesEnds) {
  TableFixture fixture(1);
  fixture.add_count(2, "/a", 5);
  fixture.add_count(3, "/b", 7);
  EXPECT_EQ(fixture.scrape_totals(), (TotalsByCgroup{{"/a", 5}, {"other", 7}}));
  fixture.remove_cgroup(2);
  fixture.add_count(3, "/b", 1);
  EXPECT_EQ(fixture.scrape_totals(), (TotalsByCgroup{{"/b", 1}, {"other", 7}}));
}

TEST(WorkloadTable, AReloadAppliesNewFiltersAndMovesColumns) {
  TableFixture fixture(10);
  fixture.add_count(2, "/a", 100);
  fixture.add_count(3, "/b", 20);
  fixture.scrape_totals();
  fixture.reload(10, {.exclude = {Regex("b")}}, {"new", "a"});
  fixture.add_count(3, "/b", 1);
  EXPECT_EQ(fixture.scrape_totals(0), (TotalsByCgroup{{"/a", 0}, {"other", 1}}));
  EXPECT_EQ(fixture.scrape_totals(1), (TotalsByCgroup{{"/a", 100}, {"other", 0}}));
  EXPECT_EQ(fixture.expired, 20);
}

TEST(WorkloadTable, NamesWithTheSameLabelShareASeries) {
  TableFixture fixture(10);
  fixture.add_count(2, "/\xff", 5);
  fixture.add_count(3, "/\\xff", 7);
  EXPECT_EQ(fixture.scrape_totals(), (TotalsByCgroup{{"/\\xff", 12}, {"other", 0}}));
}

RC_GTEST_PROP(WorkloadTable, IsBoundedAndKeepsTheSumAndNeverDecreases,
              (const std::vector<uint16_t>& steps)) {
  size_t limit = 3;
  TableFixture fixture(limit);
  std::map<int, uint64_t> ids_by_name;
  uint64_t next_id = 2;
  double expected_sum = 0;
  TotalsByCgroup previous;
  for (const uint16_t step : steps) {
    const int name = step % 7;
    fixture.now += 10s;
    if (step / 7 % 3 == 0 && ids_by_name.contains(name)) {
      fixture.remove_cgroup(ids_by_name.extract(name).mapped());
    } else {
      fixture.add_count(ids_by_name.try_emplace(name, next_id++).first->second,
                        "/" + std::to_string(name), step);
      expected_sum += step;
    }
    if (step / 42 % 5 == 0) fixture.reload(limit = 1 + step % 4);
    if (step / 21 % 2 == 0) continue;
    const double previous_expired = fixture.expired;
    const TotalsByCgroup totals = fixture.scrape_totals();
    double sum = fixture.expired;
    for (const auto& [cgroup, total] : totals) {
      sum += total;
      // A series starts again from 0 only after it has expired.
      RC_ASSERT(total >= previous[cgroup] ||
                (fixture.expired > previous_expired && cgroup != "other"));
    }
    RC_ASSERT(sum == expected_sum);
    RC_ASSERT(totals.size() <= limit + 1);
    previous = totals;
  }
}

}  // namespace
}  // namespace hwperf

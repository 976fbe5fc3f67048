#include "core/series/series_table.h"

#include <gtest/gtest.h>

namespace hwperf {
namespace {

using namespace std::chrono_literals;
using CharTable = SeriesTable<char, double>;

TEST(SeriesTable, AFullTableEvictsTheLongestUnreferencedSeriesAndNoReferencedOne) {
  CharTable table({.max_count = 2, .retention = 1h});
  CharTable::Entry* first = table.acquire('a', Time());
  CharTable::Entry* second = table.acquire('b', Time());
  table.get_value(second) = 5;
  EXPECT_EQ(table.acquire('c', Time()), nullptr);
  table.release(second, Time() + 1s);
  table.release(first, Time() + 2s);
  EXPECT_NE(table.acquire('c', Time() + 3s), nullptr);
  EXPECT_TRUE(table.exported().contains('a'));
  EXPECT_EQ(table.get_removed_sum(), 5);
}

TEST(SeriesTable, ARemovedSeriesResumesOnlyWithinTheWindow) {
  CharTable table({.max_count = 1, .retention = 10s, .resume_window = 60s});
  Time now;
  for (const auto& [absence, expected] : {std::pair{0s, 0.0}, {59s, 5.0}, {60s, 0.0}}) {
    table.expire(now += absence);
    CharTable::Entry* entry = table.acquire('a', now);
    EXPECT_EQ(table.get_value(entry), expected);
    table.get_value(entry) += 5;
    table.release(entry, now);
    table.expire(now + 9s);
    EXPECT_EQ(table.exported().size(), 1);
    table.expire(now += 10s);
    EXPECT_TRUE(table.exported().empty());
  }
  EXPECT_EQ(table.get_removed_sum(), 15);
}

TEST(SeriesTable, RemovedSeriesTakeBoundedMemoryAndStayInTheSum) {
  SeriesTable<int, double> table({.max_count = 1, .resume_window = Duration::max()});
  for (int key = 0; key < 10'000; ++key) {
    auto* entry = table.acquire(key, Time());
    table.get_value(entry) = 1;
    table.remove(*entry, Time());
  }
  size_t value_count = 0;
  table.visit_values([&](double) { ++value_count; });
  EXPECT_LE(value_count, table.kMaxRemovedCount + 2);
  EXPECT_EQ(table.get_removed_sum(), 10'000);
}

}  // namespace
}  // namespace hwperf

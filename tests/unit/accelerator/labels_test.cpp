#include <gtest/gtest.h>

#include "collectors/accelerator/accounting/device_labels.h"
#include "core/host/process_stat.h"
#include "tests/unit/accelerator/fixture.h"

namespace hwperf::accelerator {
namespace {

// Each character of `cards` is a UUID, in the library's order; '?' is a card without one.
std::string assign_labels(DeviceLabels& labels, std::string_view cards) {
  std::vector<Reading> readings;
  for (const char card : cards) {
    readings.push_back({{.device = std::to_string(readings.size()),
                         .uuid = card == '?' ? "" : std::string(1, card)}});
  }
  labels.assign_labels(readings);
  std::string assigned;
  for (const Reading& reading : readings) assigned += reading.identity.device;
  return assigned;
}

TEST(DeviceLabels, AreStableWhenTheLibraryRenumbers) {
  DeviceLabels labels;
  EXPECT_EQ(assign_labels(labels, "ABC"), "012");
  EXPECT_EQ(assign_labels(labels, "AC"), "02");
  EXPECT_EQ(assign_labels(labels, "?C"), "02");
  EXPECT_EQ(assign_labels(labels, "C?"), "21");
  EXPECT_EQ(assign_labels(labels, "ADBC"), "0312");
}

TEST(DeviceLabels, ReplacementCardGetsTheUnusedLabel) {
  DeviceLabels labels;
  EXPECT_EQ(assign_labels(labels, "AB"), "01");
  EXPECT_EQ(assign_labels(labels, "AX"), "01");
  EXPECT_EQ(assign_labels(labels, "ABX"), "021");
  EXPECT_EQ(assign_labels(labels, "AA"), "01");
}

TEST(ProcessStat, CommMayContainAnyCharacter) {
  const auto stat =
      parse_process_stat("7 (a) (b\n c) S 5 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0 0\n").value();
  EXPECT_EQ(stat.comm, "a) (b\n c");
  EXPECT_EQ(stat.parent, 5);
  EXPECT_EQ(stat.start_ticks, 99U);
  for (const char* text : {"", ")(", "7 (a) S 5"}) EXPECT_FALSE(parse_process_stat(text));
}

TEST(ProcessResolver, RetriesAFailedLookupAndKeepsLabelsAfterExit) {
  const FakeTree tree;
  tree.write("proc/loadavg", "0 0 0 1/1 500\n");
  ProcessResolver resolver(tree.paths());
  const auto workload_resolver = make_test_registry_config(tree).workload_resolver;
  const auto resolve_next_report = [&] {
    resolver.begin_report(workload_resolver, {});
    return resolver.resolve_pid(7);
  };
  for (int i = 0; i < 30; ++i) EXPECT_EQ(resolve_next_report(), ProcessLabels());
  add_process(tree, 7, "late", "/a/b/c");
  const ProcessLabels expected{7, "late", {.cgroup = "/a/b"}};
  EXPECT_EQ(resolve_next_report(), expected);
  tree.remove("proc/7");
  for (int i = 0; i < 5; ++i) EXPECT_EQ(resolve_next_report(), expected);
}

TEST(ProcessResolver, EscapesInvalidUtf8InComm) {
  const FakeTree tree;
  add_process(tree, 7, "a\xff");
  ProcessResolver resolver(tree.paths());
  resolver.begin_report(make_test_registry_config(tree).workload_resolver, {});
  EXPECT_EQ(resolver.resolve_pid(7).comm, R"(a\xff)");
}

}  // namespace
}  // namespace hwperf::accelerator

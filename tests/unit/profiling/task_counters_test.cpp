#include "core/counters/task_counters.h"

#include <gtest/gtest.h>

#include <cerrno>

#include "core/counters/user_read.h"

namespace hwperf {
namespace {

// A PMU with two counters. An event's count is its config, and time_running is its PMU type, out of
// a time_enabled of 100.
class TwoCounterPmu final : public PerfSystem {
 public:
  Fd open(const perf_event_attr& attr, PerfTarget /*target*/, int leader_fd) override {
    errno = user_space_only && !attr.exclude_kernel            ? EACCES
            : leader_fd >= 0 && groups_[leader_fd].size() == 2 ? EINVAL
                                                               : 0;
    if (errno != 0) return {};
    Fd fd = open_for_reading("/dev/null");
    if (leader_fd < 0) groups_.erase(fd.get());
    groups_[leader_fd < 0 ? fd.get() : leader_fd].push_back(attr);
    return fd;
  }

  int read(int fd, std::span<uint64_t> words) override {
    const uint64_t running = groups_[fd][0].type;
    std::vector<uint64_t> response = {groups_[fd].size(), running == 0 ? idle_pmu_enabled_ns : 100,
                                      running};
    for (const perf_event_attr& member : groups_[fd]) response.push_back(member.config);
    std::copy(response.begin(), response.end(), words.begin());
    return static_cast<int>(response.size());
  }

  bool enable(int /*fd*/) override { return true; }

  bool user_space_only = false;
  uint64_t idle_pmu_enabled_ns = 100;

 private:
  std::map<int, std::vector<perf_event_attr>> groups_;
};

Event make_core_event(const std::string& name, uint64_t config) {
  return {.name = name, .kind = EventKind::kCore, .encodings = {{"cpu", 100, config}}};
}

std::vector<CounterValue> count_once(TaskPlan& plan, TwoCounterPmu& pmu) {
  std::vector<CounterValue> values(plan.events.size());
  EXPECT_TRUE(TaskCounters::open_and_adjust(plan, {.pid = 1}, {}, pmu).read(values));
  return values;
}

TEST(TaskCounters, AGroupThatIsTooLargeIsSplit) {
  TwoCounterPmu pmu;
  TaskPlan plan = plan_task_counters(
      {{make_core_event("a", 1), make_core_event("b", 2), make_core_event("c", 3)}},
      TaskMode::kInherit);
  const std::vector<CounterValue> values = count_once(plan, pmu);
  for (size_t i = 0; i < 3; ++i) EXPECT_EQ(values[i].count, i + 1);
  EXPECT_TRUE(plan.has_split_group);

  plan = plan_task_counters(
      {{make_core_event("a", 1), make_core_event("b", 2)}, {make_core_event("c", 3)}},
      TaskMode::kInherit);
  count_once(plan, pmu);
  EXPECT_FALSE(plan.has_split_group);
}

TEST(TaskCounters, TimeOnAnotherCoreTypeIsNotMultiplexing) {
  TwoCounterPmu pmu;
  Event event = make_core_event("cycles", 0);
  event.encodings = {{"cpu_core", 70, 7000}, {"cpu_atom", 30, 1000}};
  TaskPlan plan = plan_task_counters({{event}}, TaskMode::kInherit);
  const CounterValue total = get_scaled_delta({}, count_once(plan, pmu)[0]);
  EXPECT_EQ(std::tuple(total.count, total.get_running_ratio()), std::tuple(8000U, 1.0));
}

TEST(TaskCounters, TheDelayBetweenPmuReadsIsNotMultiplexing) {
  TwoCounterPmu pmu;
  pmu.idle_pmu_enabled_ns = 110;
  Event event = make_core_event("instructions", 0);
  event.encodings = {{"cpu_core", 0, 0}, {"cpu_atom", 100, 1000}};
  TaskPlan plan = plan_task_counters({{event}}, TaskMode::kInherit);
  EXPECT_EQ(get_scaled_delta({}, count_once(plan, pmu)[0]).count, 1000U);
}

TEST(TaskCounters, WithoutPrivilegesEventsAreNarrowedToUserSpace) {
  TwoCounterPmu pmu;
  pmu.user_space_only = true;
  Event in_kernel = make_core_event("cycles_kernel", 6);
  in_kernel.encodings[0].exclude_user = true;
  const Event switches{
      .name = "context_switches",
      .encodings = {{"software", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES}}};
  TaskPlan plan =
      plan_task_counters({{make_core_event("cycles", 5), in_kernel, switches}}, TaskMode::kInherit);
  EXPECT_EQ(count_once(plan, pmu)[0].count, 5U);
  EXPECT_TRUE(plan.narrowed_to_user_space);
  EXPECT_TRUE(!plan.events[0].unavailable_reason && plan.events[1].unavailable_reason &&
              plan.events[2].unavailable_reason);
}

TEST(UserRead, TheCounterIsSignExtended) {
  constexpr uint64_t kMinusTen = (uint64_t{1} << 48) - 10;
  const CounterValue value = to_counter_value({1000, kMinusTen, 48, 50, 20, 5});
  EXPECT_EQ(std::tuple(value.count, value.enabled_ns, value.running_ns),
            std::tuple(990U, 55U, 25U));
}

TEST(UserRead, RdpmcRunsOnlyIfTheControlPageAllowsIt) {
  CounterValue value;
  perf_event_mmap_page page{.index = 1};
  EXPECT_FALSE(read_in_user_space(page, value));
  page.cap_user_rdpmc = true;
  page.index = 0;  // Off the PMU.
  EXPECT_FALSE(read_in_user_space(page, value));
  page.index = (1U << 29) + 1;  // Intel's top-down metrics.
  EXPECT_FALSE(read_in_user_space(page, value));
}

}  // namespace
}  // namespace hwperf

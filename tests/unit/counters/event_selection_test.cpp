#include "core/events/event_selection.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "collectors/uncore/uncore_plan.h"
#include "core/counters/node_counters.h"
#include "core/counters/task_counters.h"
#include "core/sampling/sampled_event.h"
#include "core/verify/verify.h"
#include "tests/fakes/fake_machine.h"

namespace hwperf {
namespace {

// {a},{b},{a,c},{d},{c,b}, where a is the event with config 0.
std::vector<EventGroup> make_overlapping_groups(EventKind kind) {
  const auto make_event = [&](uint64_t config) {
    return Event{.name = "e" + std::to_string(config),
                 .kind = kind,
                 .encodings = {{.pmu = "pmu", .config = config, .cpus = {0}}}};
  };
  return {{make_event(0)},
          {make_event(1)},
          {make_event(0), make_event(2)},
          {make_event(3)},
          {make_event(2), make_event(1)}};
}

TEST(EventSelection, OverlappingGroupsAreMergedForNodeCountersAcrossCalls) {
  NodeCounters counters({}, {});
  for (const EventGroup& group : make_overlapping_groups(EventKind::kCore))
    counters.add_events({group});
  EXPECT_EQ(counters.plan().groups, (std::vector<EventIndexes>{{}, {0, 1, 2}, {3}}));
}

TEST(EventSelection, OverlappingGroupsAreMergedForTaskCounters) {
  const TaskPlan plan =
      plan_task_counters(make_overlapping_groups(EventKind::kCore), TaskMode::kInherit);
  EXPECT_EQ(plan.groups, (std::vector<EventIndexes>{{0, 1, 2}, {3}}));
}

TEST(EventSelection, OverlappingGroupsAreMergedForUncoreCounters) {
  const UncorePlan plan = plan_uncore(make_overlapping_groups(EventKind::kUncore), {}, {});
  EXPECT_EQ(plan.domains.at(0).plan.groups, (std::vector<EventIndexes>{{0, 1, 2}, {3}}));
}

TEST(EventSelection, SamplingAndVerificationRejectTwoEventsOfOneName) {
  const Resolver resolver(Machine::detect(get_fake_machine("skylake").paths()));
  EXPECT_EQ(resolve_samples(resolver, {"a=cycles:9", "a=cycles:9"}).size(), 1);
  EXPECT_THROW(resolve_samples(resolver, {"a=cycles:9", "a=cycles:8"}), Error);
  EXPECT_THROW(resolve_samples(resolver, {"a=cycles", "a=branches"}), Error);
  EXPECT_THROW(verify_events(resolver.machine(), resolver.resolve("a=cycles,a=branches"), {}),
               Error);
}

RC_GTEST_PROP(EventSelection, MergingYieldsTheConnectedComponents, ()) {
  constexpr size_t kEventCount = 40;
  const auto requested = *rc::gen::resize(
      6, rc::gen::container<std::vector<EventIndexes>>(rc::gen::container<EventIndexes>(
             rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, kEventCount)))));
  EventSelection selection;
  std::map<size_t, size_t> component_by_event;
  for (const EventIndexes& members : requested) {
    selection.add_group(members);
    for (const size_t member : members) {
      const size_t replaced = component_by_event.try_emplace(member, member).first->second;
      const size_t kept = component_by_event.at(members.front());
      for (auto& [event, component] : component_by_event) {
        if (component == replaced) component = kept;
      }
    }
  }
  std::map<size_t, EventIndexes> components;
  for (const auto& [event, component] : component_by_event) components[component].push_back(event);
  std::multiset<EventIndexes> expected;
  for (const auto& [component, members] : components) expected.insert(members);
  RC_ASSERT(std::multiset<EventIndexes>(selection.groups.begin(), selection.groups.end()) ==
            expected);
}

}  // namespace
}  // namespace hwperf

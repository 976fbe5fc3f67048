#include "exporter/http/work_queue.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>
#include <vector>

namespace hwperf {
namespace {

struct JobOutcomes {
  std::string run_order;
  std::string rejected;
};

// Submits jobs while another one runs. A job's address is the first letter of its name.
JobOutcomes submit_to_busy_queue(WorkQueue::Limits limits, const std::vector<std::string>& names) {
  JobOutcomes outcomes;
  std::promise<void> release;
  const std::future<void> released = release.get_future();
  {
    WorkQueue queue(limits);
    queue.submit("", {[&] { released.wait(); }, [] {}, [] {}}, nullptr);
    for (const std::string& name : names) {
      queue.submit(name.substr(0, 1),
                   {[&] { outcomes.run_order += name; }, [] {}, [&] { outcomes.rejected += name; }},
                   nullptr);
    }
    release.set_value();
  }
  return outcomes;
}

TEST(WorkQueue, ServesAddressesRoundRobin) {
  const std::vector<std::string> names = {"a1", "a2", "a3", "b1", "b2"};
  EXPECT_EQ(submit_to_busy_queue({1, 10, QueueOrder::kOldestFirst}, names).run_order, "a1b1a2b2a3");
  EXPECT_EQ(submit_to_busy_queue({1, 10, QueueOrder::kNewestFirst}, names).run_order, "a3b2a2b1a1");
}

TEST(WorkQueue, RejectsFromTheAddressWithTheMostJobs) {
  const std::vector<std::string> names = {"a1", "a2", "a3", "a4", "b1", "b2"};
  EXPECT_EQ(submit_to_busy_queue({1, 4, QueueOrder::kOldestFirst}, names).rejected, "a4a3b2");
  EXPECT_EQ(submit_to_busy_queue({1, 4, QueueOrder::kNewestFirst}, names).rejected, "a1a2b1");
}

TEST(WorkQueue, TheCallerRunsAJobOnlyWithThePermit) {
  std::mutex permit;
  std::thread::id outer_thread;
  std::thread::id inner_thread;
  std::thread::id inner_caller;
  {
    WorkQueue queue({.max_running = 2, .max_jobs = 2});
    const auto submit_inner_job = [&] {
      inner_caller = std::this_thread::get_id();
      queue.submit("a", {[&] { inner_thread = std::this_thread::get_id(); }, [] {}, [] {}},
                   &permit);
    };
    const auto run_outer_job = [&] {
      outer_thread = std::this_thread::get_id();
      std::thread(submit_inner_job).join();
    };
    queue.submit("a", {run_outer_job, [] {}, [] {}}, &permit);
  }
  EXPECT_EQ(outer_thread, std::this_thread::get_id());
  EXPECT_NE(inner_thread, std::thread::id());
  EXPECT_NE(inner_thread, inner_caller);
}

TEST(WorkQueue, AJobNoLongerCountsWhenItFinishes) {
  std::mutex permit;
  WorkQueue queue({.max_running = 1, .max_jobs = 1});
  bool has_run = false;
  const auto finish = [&] { queue.submit("a", {[&] { has_run = true; }, [] {}, [] {}}, &permit); };
  queue.submit("a", {[] {}, finish, [] {}}, &permit);
  EXPECT_TRUE(has_run);
}

}  // namespace
}  // namespace hwperf

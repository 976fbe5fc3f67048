#include "collectors/accelerator/supervisor/supervisor.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <future>
#include <thread>

#include "tests/unit/accelerator/fixture.h"

namespace hwperf::accelerator {
namespace {

SupervisorConfig make_supervisor_config(const FakeTree& tree) {
  SupervisorConfig config{.workload_resolver = make_test_registry_config(tree).workload_resolver};
  config.settings.set(kInterval, "200ms");
  config.settings.set(kReleaseFile, tree.path("release"));
  return config;
}

TEST(AcceleratorSupervisor, ReportsAnExceptionInItsThreadAndRecovers) {
  static std::atomic<bool> should_throw;
  should_throw = true;
  const BackendSpec backend{"throwing", nullptr, [](const Paths&) {
                              if (should_throw) throw Error("injected");
                              return false;
                            }};
  const FakeTree tree;
  Supervisor supervisor(backend, make_supervisor_config(tree));
  std::thread thread(&Supervisor::run, &supervisor);
  const auto expect_detail = [&](const std::string& expected) {
    const Time deadline = Clock::now() + std::chrono::seconds(10);
    while (supervisor.diagnose().at(0).detail != expected && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    EXPECT_EQ(supervisor.diagnose().at(0).detail, expected);
  };
  expect_detail("the supervisor failed: injected");
  should_throw = false;
  expect_detail("its driver has been unloaded");
  supervisor.stop();
  thread.join();
}

TEST(AcceleratorSupervisor, BlockedLogWriteDoesNotBlockAScrape) {
  const FakeTree tree;
  tree.write("release", "");
  Supervisor supervisor(list_backends()[0], make_supervisor_config(tree));
  ::flockfile(stderr);
  std::thread thread(&Supervisor::run, &supervisor);
  auto released = std::async(std::launch::async, [&] {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      Metrics metrics;
      supervisor.write_metrics(metrics);
      if (Scrape(metrics).get_value("backend_released") == 1) return;
    }
  });
  const std::future_status status = released.wait_for(std::chrono::seconds(10));
  ::funlockfile(stderr);
  released.get();
  supervisor.stop();
  thread.join();
  EXPECT_EQ(status, std::future_status::ready);
}

TEST(AcceleratorSupervisor, ThrowsIfEventfdFails) {
  const FakeTree tree;
  const SupervisorConfig config = make_supervisor_config(tree);
  rlimit original{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &original), 0);
  const rlimit no_descriptors{0, original.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &no_descriptors), 0);
  std::string message;
  try {
    const Supervisor supervisor(list_backends()[0], config);
  } catch (const Error& error) {
    ::setrlimit(RLIMIT_NOFILE, &original);  // UBSan's check of the virtual call opens a pipe.
    message = error.what();
  }
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &original), 0);
  EXPECT_THAT(message, testing::HasSubstr("eventfd: Too many open files"));
}

}  // namespace
}  // namespace hwperf::accelerator

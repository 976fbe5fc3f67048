// A scrape of the default events on a large machine. The readings are injected, so the kernel's
// part is not in these times.
#include <benchmark/benchmark.h>

#include "core/attribution/count_estimator.h"
#include "core/base/descriptor_limit.h"
#include "exporter/command_line.h"
#include "exporter/scrape/scraper.h"
#include "tests/fakes/fake_machine.h"
#include "tests/fakes/fake_pmu.h"

namespace hwperf {
namespace {

void scrape_by_cpu(benchmark::State& state) {
  raise_descriptor_limit();
  const FakeTree tree;
  write_machine("skylake", tree);
  tree.write("sys/devices/system/cpu/online", fmt::format("0-{}\n", state.range(0) - 1));
  const CommandLine line =
      parse_command_line({"--path.procfs=" + tree.path("proc"), "--path.sysfs=" + tree.path("sys"),
                          "--no-collector.workload", "--no-collector.accelerator"});
  FakePmu pmu;
  pmu.get_event_rate = [](const FakePmu::Counter& counter) { return 1e9 / (7 + counter.leader); };
  Scraper scraper(Catalog::instance().start_collectors(line.invocation.settings, pmu),
                  Duration::zero());
  scraper.diagnose(std::chrono::seconds(10));
  while (state.KeepRunning()) {
    state.PauseTiming();
    pmu.advance_time(15);
    state.ResumeTiming();
    benchmark::DoNotOptimize(scraper.scrape({.gzip = true}));
  }
}
BENCHMARK(scrape_by_cpu)->Arg(24)->Arg(256)->MeasureProcessCPUTime()->Unit(benchmark::kMillisecond);

// Every cgroup has unsampled slices and multiplexed events. The number of CPUs does not matter.
void estimate_workload_counts(benchmark::State& state) {
  const row_header header{.unmeasured = {1000, 10, 1}, .measured = {1000, 100, 1}};
  const std::vector<event_sums> sums(7, {.count = 1000, .stopped_ns = 100});
  std::vector<Row> rows;
  rows.reserve(state.range(0));
  for (int i = 1; i <= state.range(0); ++i) {
    rows.push_back({{static_cast<uint64_t>(i)}, {}, &header, sums});
  }
  CountEstimator estimator(sums.size(), {ExactEvent::kClock, ExactEvent::kSwitches});
  const std::vector<uint64_t> node_counts(sums.size() + 2, 2200 * rows.size());
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(estimator.attribute_interval(rows, node_counts, Clock::now()));
  }
}
BENCHMARK(estimate_workload_counts)->Arg(200)->Arg(4000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace hwperf

BENCHMARK_MAIN();

// A complete scrape of a fixture machine. HWPERF_UPDATE_GOLDEN=1 regenerates the expected file.
#include <gtest/gtest.h>

#include "core/base/text.h"
#include "exporter/command_line.h"
#include "exporter/scrape/scraper.h"
#include "tests/fakes/fake_machine.h"
#include "tests/fakes/fake_pmu.h"

namespace hwperf {
namespace {

// Removes what varies between runs: process metrics, and the nanoseconds that reads take.
std::string normalize_scrape(const std::string& scrape) {
  std::string text;
  for (const std::string_view line : split(scrape, '\n')) {
    const auto contains = [&](std::string_view word) { return line.find(word) != line.npos; };
    if (contains("process_") || contains("build_info") || contains("duration_seconds") ||
        contains("timestamp"))
      continue;
    const size_t space = line.rfind(' ');
    const auto value =
        line.starts_with('#') ? std::nullopt : parse_number<double>(line.substr(space + 1));
    text += value ? fmt::format("{} {:.6g}\n", line.substr(0, space), *value)
                  : std::string(line) + "\n";
  }
  return text;
}

TEST(GoldenScrape, OfAHybridLaptop) {
  const Paths paths = get_fake_machine("alder_lake").paths();
  const Settings settings =
      parse_command_line({"--path.procfs=" + paths.procfs, "--path.sysfs=" + paths.sysfs,
                          "--collector.disable-defaults", "--collector.pmu", "--collector.llc",
                          "--event=default,loads,cpu_core/mem-loads/"})
          .invocation.settings;
  FakePmu pmu;
  pmu.get_running_ratio = [](size_t members) { return members == 1 ? 0.5 : 1; };
  pmu.get_event_rate = [](const FakePmu::Counter& counter) {
    const bool is_clock = counter.attr.type == PERF_TYPE_SOFTWARE && counter.attr.config == 0;
    return is_clock ? 1e9
                    : static_cast<double>(1000 * (1 + counter.attr.config % 100) + counter.cpu);
  };
  Scraper scraper(Catalog::instance().start_collectors(settings, pmu), Duration::zero());
  scraper.diagnose(std::chrono::seconds(10));
  pmu.advance_time(10);
  const std::string text = normalize_scrape(*scraper.scrape({})->read_text());

  const std::string file = HWPERF_FIXTURES "/alder_lake.prom";
  if (std::getenv("HWPERF_UPDATE_GOLDEN") != nullptr) std::ofstream(file) << text;
  EXPECT_EQ(text, read_file(file).value_or(""));
}

TEST(CpuCollector, TotalsContinueAcrossReloadsAndBetweenCollectors) {
  const Paths paths = get_fake_machine("skylake").paths();
  const auto make_settings = [&](const std::string& collector) {
    return parse_command_line({"--path.procfs=" + paths.procfs, "--path.sysfs=" + paths.sysfs,
                               "--collector.disable-defaults", "--collector.pmu", "--cpus=0",
                               "--collect.min-interval=0", collector})
        .invocation.settings;
  };
  FakePmu pmu;
  Scraper scraper(Catalog::instance().start_collectors(make_settings("--collector.llc"), pmu),
                  Duration::zero());
  scraper.diagnose(std::chrono::seconds(10));
  for (const char* flag : {"--event=llc_misses", "--collector.llc"}) {
    pmu.advance_time(1);
    scraper.reconfigure(make_settings(flag));
    scraper.diagnose(std::chrono::seconds(10));
  }
  pmu.advance_time(1);
  EXPECT_NE(normalize_scrape(*scraper.scrape({})->read_text())
                .find("hwperf_cpu_llc_misses_total{cpu=\"0\"} 3000\n"),
            std::string::npos);
}

TEST(CpuCollector, ReportsAGroupThatDoesNotFit) {
  const Paths paths = get_fake_machine("skylake").paths();
  const Settings settings =
      parse_command_line({"--path.procfs=" + paths.procfs, "--path.sysfs=" + paths.sysfs,
                          "--collector.disable-defaults", "--collector.pmu",
                          "--event={cycles,instructions},{loads,stores},{branches,stores}"})
          .invocation.settings;
  FakePmu pmu;
  pmu.get_open_errno = [](const perf_event_attr&, int, size_t member_count) {
    return member_count == 2 ? EINVAL : 0;
  };
  const RunningCollectors running = Catalog::instance().start_collectors(settings, pmu);
  std::vector<std::string> subjects;
  for (const Diagnostic& diagnostic : running.entries.at(0).collector->diagnose()) {
    if (diagnostic.state != Diagnostic::kOk) subjects.push_back(diagnostic.subject);
  }
  EXPECT_EQ(subjects, std::vector<std::string>{"{loads,stores,branches}"});
}

TEST(UncoreCollector, ReportsAGroupThatDoesNotFit) {
  const Paths paths = get_fake_machine("skylake").paths();
  const Settings settings =
      parse_command_line({"--path.procfs=" + paths.procfs, "--path.sysfs=" + paths.sysfs,
                          "--collector.disable-defaults",
                          "--event={a=uncore_imc/event=1/,b=uncore_imc/event=2/}"})
          .invocation.settings;
  FakePmu pmu;
  pmu.get_open_errno = [](const perf_event_attr&, int, size_t member_count) {
    return member_count == 1 ? EINVAL : 0;
  };
  const RunningCollectors running = Catalog::instance().start_collectors(settings, pmu);
  const std::vector<Diagnostic> diagnostics = running.entries.at(0).collector->diagnose();
  ASSERT_EQ(diagnostics.size(), 3);
  EXPECT_EQ(diagnostics[2].subject, "{a,b}");
  EXPECT_EQ(diagnostics[2].state, Diagnostic::kNote);
}

}  // namespace
}  // namespace hwperf

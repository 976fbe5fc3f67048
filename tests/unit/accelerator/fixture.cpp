#include "tests/unit/accelerator/fixture.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "collectors/accelerator/worker/report_codec.h"
#include "tests/unit/label_parser.h"

namespace hwperf::accelerator {
namespace {

template <typename Families, typename Visit>
void visit_matches(const Families& families, const std::string& name, const LabelMap& selector,
                   const Visit& visit) {
  const auto family = families.find(name);
  if (family == families.end()) return;
  for (const auto& [labels, value] : family->second) {
    if (std::includes(labels.begin(), labels.end(), selector.begin(), selector.end())) visit(value);
  }
}

}  // namespace

Scrape::Scrape(const Metrics& metrics) {
  for (const auto& family : metrics.families()) {
    for (const auto& series : family.series) {
      std::map<std::string, std::string> labels;
      for (const auto& [name, value] : parse_labels(metrics, series.labels)) labels[name] = value;
      auto& family_series = families_[family.name.substr(std::strlen("hwperf_accelerator_"))];
      EXPECT_TRUE(family_series.emplace(labels, series.value).second) << family.name << " twice";
    }
  }
}

size_t Scrape::count_series(const std::string& family, const LabelMap& labels) const {
  size_t match_count = 0;
  visit_matches(families_, family, labels, [&](double) { ++match_count; });
  return match_count;
}

double Scrape::sum_series(const std::string& family, const LabelMap& labels) const {
  double total = 0;
  visit_matches(families_, family, labels, [&](double value) { total += value; });
  return total;
}

double Scrape::get_value(const std::string& family, const LabelMap& labels) const {
  return count_series(family, labels) == 1 ? sum_series(family, labels) : kUnknown;
}

std::optional<std::string> Scrape::find_violation(const Scrape& earlier) const {
  for (const auto& [name, series] : families_) {
    const auto before = earlier.families_.find(name);
    for (const auto& [labels, value] : series) {
      if (!std::isfinite(value)) return name + " is not finite";
      if (name.ends_with("_total") && before != earlier.families_.end() &&
          before->second.contains(labels) && value < before->second.at(labels)) {
        return name + " decreased";
      }
      if (name != "busy_seconds_total") continue;
      for (const std::string scope : {"process", "workload"}) {
        LabelMap scoped = labels;
        scoped["scope"] = scope;
        const double parts = sum_series(scope + "_busy_seconds_total", labels) +
                             sum_series("retired_seconds", scoped) +
                             sum_series("unattributed_seconds_total", labels);
        if (std::abs(parts - value) > 1e-9) {
          return fmt::format("scope {}: the parts sum to {}, busy is {}", scope, parts, value);
        }
      }
    }
  }
  return std::nullopt;
}

void add_process(const FakeTree& tree, int pid, const std::string& comm, const std::string& cgroup,
                 int start_ticks, int parent) {
  tree.write(fmt::format("proc/{}/stat", pid),
             fmt::format("{} ({}) S {} 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 {} 0 0\n", pid, comm,
                         parent, start_ticks));
  tree.write(fmt::format("proc/{}/cgroup", pid), "0::" + cgroup + "\n");
}

DeviceRegistry::Config make_test_registry_config(const FakeTree& tree, WorkloadRules rules) {
  const auto pod_names = std::make_shared<PodNames>(tree.paths().container_logs);
  return {tree.paths(), std::make_shared<WorkloadResolver>(std::move(rules), pod_names),
          kTestLimits};
}

void BackendFixture::start(const BackendSpec& backend, const std::string& library, unsigned seed) {
  const BackendConfig config{tree.paths(), library, [this] { return now(); }};
  sampler_.emplace(backend.open(config), config, Timing(), seed);
  DeviceRegistry::Config registry_config = make_test_registry_config(tree);
  registry_config.reports_host_pids = !library.empty();
  registry_.emplace(registry_config);
  next_cycle_time_ = now();
}

const Scrape& BackendFixture::run_for(double seconds) {
  const Time end = now() + from_seconds(seconds);
  for (Time scrape_at = now(); scrape_at < end;) {
    scrape_at = std::min(end, scrape_at + from_seconds(std::max(0.7, seconds / 20)));
    while (next_cycle_time_ <= scrape_at) {
      advance_to(next_cycle_time_);
      before_each_cycle();
      const Sampler::CycleResult cycle = sampler_->run_cycle().value();
      next_cycle_time_ = cycle.next_cycle_time;
      if (!cycle.report) continue;
      const std::string bytes = encode_report(*cycle.report);
      std::string_view unparsed = bytes;
      registry_->add_report(decode_report(unparsed).value(), now());
    }
    advance_to(scrape_at);
    Metrics metrics;
    registry_->write_metrics(now(), metrics);
    const Scrape earlier = std::exchange(last_scrape_, Scrape(metrics));
    EXPECT_EQ(last_scrape_.find_violation(earlier), std::nullopt);
  }
  return last_scrape_;
}

BackendFixture::RateFunction BackendFixture::measure_rates(double seconds) {
  const Scrape before = last_scrape_;
  return [before, after = run_for(seconds), seconds](const std::string& family,
                                                     const LabelMap& labels) {
    return (after.get_value(family, labels) - before.sum_series(family, labels)) / seconds;
  };
}

std::string BackendFixture::format_diagnostics() {
  std::string text;
  for (const Diagnostic& diagnostic : registry_->diagnose(now())) {
    text += fmt::format("{} {}: {}\n", diagnostic.get_state_name(), diagnostic.subject,
                        diagnostic.detail);
  }
  return text;
}

VendorFixture::VendorFixture(const FakeLibrary& library, const std::string& scenario, unsigned seed,
                             const std::string& pid_namespace) {
  const bool nvml = library.backend == "nvml";
  const std::string path =
      fmt::format("{}/fakes/accelerator/{}/{}", HWPERF_TESTS_BUILD, library.generation,
                  nvml ? "libnvidia-ml.so.1" : "libcndev.so");
  handle_ = ::dlopen(path.c_str(), RTLD_NOW);
  if (handle_ == nullptr) throw Error("{}", ::dlerror());
  get_function<void(const char*)>("fake_reset")(scenario.c_str());
  tree.link("proc/self/ns/pid", pid_namespace);
  add_process(tree, 11, "a", "/jobs/a");
  add_process(tree, 12, "b", "/jobs/b");
  add_process(tree, 13, "c", "/jobs/c");
  start(nvml ? describe_nvml_backend() : describe_cndev_backend(), path, seed);
}

void* VendorFixture::find_symbol(const char* symbol) const { return ::dlsym(handle_, symbol); }

}  // namespace hwperf::accelerator

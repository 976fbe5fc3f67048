#include "collectors/workload_naming.h"

#include "collectors/common_options.h"

namespace hwperf {

std::vector<NameSource> get_engine_sources(const Settings& settings) {
  std::vector<NameSource> sources;
  for (const std::string& root : settings.get_list(options::kDockerRoot)) {
    sources.push_back({NameSource::kDocker, root + "/containers"});
  }
  for (const std::string& root : settings.get_list(options::kPodmanRoot)) {
    sources.push_back({NameSource::kPodman, root + "/overlay-containers"});
  }
  return sources;
}

std::shared_ptr<const WorkloadResolver> make_workload_resolver(const Settings& settings,
                                                               CounterStore& store) {
  const auto get_patterns = [&](const Option& option) {
    std::vector<Regex> patterns;
    for (const std::string& pattern : settings.get_list(option)) patterns.emplace_back(pattern);
    return patterns;
  };
  WorkloadRules rules{.depth = static_cast<int>(settings.get_integer(options::kWorkloadDepth)),
                      .include = get_patterns(options::kWorkloadInclude),
                      .exclude = get_patterns(options::kWorkloadExclude),
                      .match = get_patterns(options::kWorkloadMatch)};
  // A deleted link still names its container for a minute, also across a reload.
  const std::string log_directory = settings.get_text(options::kContainerLogs);
  const std::vector<NameSource> engines = get_engine_sources(settings);
  std::string store_key = log_directory;
  for (const NameSource& engine : engines) store_key.append("\n").append(engine.directory);
  return std::make_shared<WorkloadResolver>(
      std::move(rules), store.get_or_create<PodNames>(store_key, log_directory, engines));
}

}  // namespace hwperf

#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "collectors/collector.h"

namespace hwperf {

// The enabled collectors of one configuration, constructed and started.
struct RunningCollectors {
  struct Entry {
    std::string name;
    std::unique_ptr<Collector> collector;
  };

  std::shared_ptr<Context> context;
  std::vector<Entry> entries;
};

// Every collector and every option of the exporter.
class Catalog {
 public:
  static const Catalog& instance();

  const std::vector<const Option*>& options() const { return options_; }
  const std::vector<CollectorSpec>& collectors() const { return collectors_; }

  // Throws Error for bad settings.
  RunningCollectors start_collectors(
      const Settings& settings, PerfSystem& system = PerfSystem::kernel(),
      std::shared_ptr<CounterStore> store = std::make_shared<CounterStore>()) const;

 private:
  Catalog();
  bool is_enabled(size_t collector_index, const Settings& settings) const;

  std::vector<CollectorSpec> collectors_ = list_collectors();
  std::deque<std::string> switch_names_;
  std::deque<Option> switches_;  // --collector.NAME, indexed like collectors_.
  std::vector<const Option*> options_;
};

}  // namespace hwperf

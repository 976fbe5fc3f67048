#pragma once

#include <memory>
#include <string>
#include <vector>

#include "exporter/config/catalog.h"
#include "exporter/scrape/collector_runner.h"

namespace hwperf {

// The workers of one configuration. Thread-safe.
class CollectorSet {
 public:
  using Workers = std::vector<std::shared_ptr<CollectorWorker>>;

  // Stops the counters of `previous`, if there is one, and activates `collectors` instead.
  CollectorSet(RunningCollectors collectors, Duration min_interval, const CollectorSet* previous);
  CollectorSet(const CollectorSet&) = delete;
  ~CollectorSet();

  const Workers& workers() const { return workers_; }
  Context& context() const { return *context_; }
  Duration min_interval() const { return min_interval_; }

  // For collect[] and exclude[]. Throws Error if both are given, or for a name in `included` that
  // is not an enabled collector.
  Workers select_workers(const std::vector<std::string>& included,
                         const std::vector<std::string>& excluded) const;

  // Runs each of `workers` whose output is older than `max_age`. Returns whether each has responded
  // within `timeout`.
  std::vector<bool> run_workers(const Workers& workers, Duration max_age, Duration timeout) const;

  void stop_workers() const;

 private:
  std::shared_ptr<Context> context_;
  Duration min_interval_;
  Workers workers_;
  std::shared_ptr<CollectorRunner> runner_;
};

}  // namespace hwperf

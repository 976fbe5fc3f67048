#include "exporter/scrape/collector_set.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/base/text.h"

namespace hwperf {

CollectorSet::CollectorSet(RunningCollectors collectors, Duration min_interval,
                           const CollectorSet* previous)
    : context_(std::move(collectors.context)), min_interval_(min_interval) {
  // A thread may fail to start, so all start while `previous` can still be kept.
  std::vector<Collector*> inactive;
  try {
    for (auto& [name, collector] : collectors.entries) {
      inactive.push_back(collector.get());
      workers_.push_back(CollectorWorker::start(name, std::move(collector), context_));
    }
    runner_ = CollectorRunner::start(workers_);
  } catch (...) {
    for (const auto& worker : workers_) worker->stop();
    throw;
  }
  // Counts between the last read of `previous` and the baseline read are in no total, so nothing
  // comes between the two.
  if (previous != nullptr) previous->context().counters().stop();
  context_->counters().activate(*context_->store(), [&] {
    for (Collector* collector : inactive) collector->activate();
  });
  for (const auto& worker : workers_) worker->request_diagnostics();
}

CollectorSet::~CollectorSet() { stop_workers(); }

void CollectorSet::stop_workers() const {
  runner_->stop();
  for (const auto& worker : workers_) worker->stop();
}

CollectorSet::Workers CollectorSet::select_workers(const std::vector<std::string>& included,
                                                   const std::vector<std::string>& excluded) const {
  if (!included.empty() && !excluded.empty()) {
    throw Error("collect[] and exclude[] cannot be used together");
  }
  if (included.empty() && excluded.empty()) return workers_;
  std::vector<std::string> names;
  Workers selected;
  for (const auto& worker : workers_) {
    const std::string& name = names.emplace_back(worker->name());
    if (included.empty() ? std::ranges::count(excluded, name) == 0
                         : std::ranges::count(included, name) > 0) {
      selected.push_back(worker);
    }
  }
  for (const std::string& name : included) {
    if (std::ranges::count(names, name) == 0) {
      throw Error("no collector '{}' is on.{}", name, format_suggestions(name, names));
    }
  }
  return selected;
}

std::vector<bool> CollectorSet::run_workers(const Workers& workers, Duration max_age,
                                            Duration timeout) const {
  constexpr Duration kMaxRoundDuration = std::chrono::milliseconds(50);
  const Time now = Clock::now();
  const Time not_before = std::max(now - max_age, Time(Duration(1)));
  bool needs_round = false;
  for (const auto& worker : workers) needs_round |= worker->request_run(now, not_before);
  if (needs_round && !runner_->run_round(std::min(kMaxRoundDuration, timeout / 4))) {
    for (const auto& worker : workers) worker->wake_thread();
  }
  std::vector<bool> has_responded;
  for (const auto& worker : workers) {
    has_responded.push_back(worker->await_output(not_before, now + timeout, timeout) != nullptr);
    const std::string fault_key = "deadline/" + worker->name();
    if (has_responded.back()) {
      log::clear_fault(fault_key);
    } else {
      log::report_fault(fault_key, log::Level::kError, "collector missed the deadline",
                        {{"collector", worker->name()}});
    }
  }
  return has_responded;
}

}  // namespace hwperf

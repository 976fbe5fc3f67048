#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exporter/scrape/collector_worker.h"

namespace hwperf {

// Does the workers' requested runs in sequence on one thread, because waking a thread costs more
// than most runs do. A collector can hang that thread, so it is detached and shares ownership.
class CollectorRunner {
 public:
  static std::shared_ptr<CollectorRunner> start(
      std::vector<std::shared_ptr<CollectorWorker>> workers);

  // False if the round took longer than `timeout`, or an earlier one has already.
  bool run_round(Duration timeout);

  // Ends the thread when it is next idle.
  void stop();

 private:
  CollectorRunner() = default;
  void run(const std::vector<std::shared_ptr<CollectorWorker>>& workers);

  std::mutex mutex_;
  std::condition_variable work_available_;
  std::condition_variable work_done_;
  uint64_t requested_round_count_ = 0;
  uint64_t completed_round_count_ = 0;
  std::optional<Time> busy_since_;
  bool is_stopped_ = false;
};

}  // namespace hwperf

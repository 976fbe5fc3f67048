#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "collectors/metrics.h"
#include "core/base/clock.h"

namespace hwperf {

// One run of a collector. It has no metrics if the collector threw.
struct CollectorOutput {
  Metrics metrics;
  bool success = false;
  Time started;
  Duration duration{};
};

// Makes one collector's outputs, each with the buffers of the last one that was destroyed.
// Thread-safe, and an output may outlive it.
class CollectorOutputPool {
 public:
  std::shared_ptr<CollectorOutput> make_output() {
    const auto destroy_output = [spare = spare_](CollectorOutput* pointer) {
      const std::unique_ptr<CollectorOutput> output(pointer);
      output->metrics.clear();
      spare->swap_metrics(output->metrics);
    };
    std::shared_ptr<CollectorOutput> output(new CollectorOutput, destroy_output);
    spare_->swap_metrics(output->metrics);
    return output;
  }

 private:
  struct Spare {
    std::mutex mutex;
    Metrics metrics;

    void swap_metrics(Metrics& other) {
      const std::lock_guard lock(mutex);
      std::swap(metrics, other);
    }
  };

  std::shared_ptr<Spare> spare_ = std::make_shared<Spare>();
};

}  // namespace hwperf

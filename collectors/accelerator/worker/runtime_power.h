#pragma once

#include <string>

#include "core/base/clock.h"

namespace hwperf::accelerator {

// Decides from a PCI device's runtime PM state whether to query it. A query resumes a suspended
// device and restarts its autosuspend timer, so an idle device gets a pause that lets it suspend.
class RuntimePower {
 public:
  enum State { kActive, kSuspended, kPaused };

  explicit RuntimePower(std::string sysfs) : sysfs_(std::move(sysfs)) {}

  State update_state(const std::string& pci_address, Time now, Time last_busy_time);

 private:
  std::string sysfs_;
  Time paused_until_;
  Time idle_timer_start_;  // The earliest time from which idle time counts toward the next pause.
};

}  // namespace hwperf::accelerator

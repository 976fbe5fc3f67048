#pragma once

#include <map>
#include <string>
#include <vector>

#include "collectors/accelerator/reading.h"

namespace hwperf::accelerator {

// Keeps each device's first `device` label. A library renumbers the remaining cards when one is
// removed from the PCI bus, which would move its totals to another card and mark the wrong one
// down.
class DeviceLabels {
 public:
  // Sets `identity.device` in the readings of one report.
  void assign_labels(std::vector<Reading>& readings);

 private:
  std::map<std::string, std::string> labels_by_hardware_id_;
};

}  // namespace hwperf::accelerator

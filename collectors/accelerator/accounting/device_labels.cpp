#include "collectors/accelerator/accounting/device_labels.h"

#include <algorithm>

namespace hwperf::accelerator {

void DeviceLabels::assign_labels(std::vector<Reading>& readings) {
  const auto get_hardware_id = [](const DeviceIdentity& id) { return id.pci_address + id.uuid; };
  // Keyed by the backend's label, since a report can have two readings of a device.
  std::map<std::string, std::string> assigned;
  const auto is_assigned = [&](const std::string& label) {
    return std::ranges::any_of(assigned, [&](const auto& item) { return item.second == label; });
  };
  for (const Reading& reading : readings) {
    const auto known = labels_by_hardware_id_.find(get_hardware_id(reading.identity));
    if (known != labels_by_hardware_id_.end() && !is_assigned(known->second)) {
      assigned.emplace(reading.identity.device, known->second);
    }
  }
  for (Reading& reading : readings) {
    DeviceIdentity& identity = reading.identity;
    if (!assigned.contains(identity.device)) {
      std::string label = identity.device;
      const std::string prefix = label.substr(0, label.find_first_of("0123456789"));
      for (int number = 0; is_assigned(label); ++number) label = prefix + std::to_string(number);
      assigned[identity.device] = label;
      if (const std::string hardware_id = get_hardware_id(identity); !hardware_id.empty()) {
        std::erase_if(labels_by_hardware_id_,
                      [&](const auto& item) { return item.second == label; });
        labels_by_hardware_id_.emplace(hardware_id, label);
      }
    }
    identity.device = assigned[identity.device];
  }
}

}  // namespace hwperf::accelerator

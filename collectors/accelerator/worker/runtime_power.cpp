#include "collectors/accelerator/worker/runtime_power.h"

#include <algorithm>

#include "core/base/files.h"
#include "core/base/text.h"

namespace hwperf::accelerator {

RuntimePower::State RuntimePower::update_state(const std::string& pci_address, Time now,
                                               Time last_busy_time) {
  using std::chrono::seconds;
  constexpr seconds kIdleTimeBeforePause(10);
  // Added to the autosuspend delay, so that a reading sees the suspended state before the next
  // query restarts the kernel's timer.
  constexpr seconds kSuspendMargin(2);
  if (pci_address.empty()) return kActive;
  const auto read_attribute = [&](const char* name) {
    return read_value(sysfs_ + "/bus/pci/devices/" + pci_address + "/power/" + name).value_or("");
  };
  if (read_attribute("runtime_status").starts_with("suspend")) {
    // Ends any pause, so that the device is read for kIdleTimeBeforePause once it resumes.
    paused_until_ = idle_timer_start_ = now;
    return kSuspended;
  }
  if (now < paused_until_) return kPaused;
  if (now - std::max(last_busy_time, idle_timer_start_) < kIdleTimeBeforePause) return kActive;

  // A device that has never suspended needs no pause, even if control is "auto".
  const bool has_suspended =
      parse_number<long>(read_attribute("runtime_suspended_time")).value_or(0) > 0;
  if (!has_suspended || read_attribute("control") != "auto") {
    idle_timer_start_ = now;
    return kActive;
  }
  const int delay_ms = parse_number<int>(read_attribute("autosuspend_delay_ms")).value_or(15'000);
  paused_until_ = now + std::chrono::milliseconds(std::clamp(delay_ms, 0, 60'000)) + kSuspendMargin;
  idle_timer_start_ = paused_until_;
  return kPaused;
}

}  // namespace hwperf::accelerator

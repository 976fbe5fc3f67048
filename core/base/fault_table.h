#pragma once

#include <map>
#include <string_view>

#include "core/base/clock.h"

namespace hwperf {

// The faults that are in progress, so that each is logged when it begins. Not thread-safe.
class FaultTable {
 public:
  // A fault that is not reported for this long has ended.
  static constexpr Duration kExpiry = std::chrono::minutes(10);
  static constexpr size_t kMaxFaults = 4096;

  // Returns true unless `key` has a fault with the same `cause` in progress.
  bool record_fault(std::string_view key, std::string_view cause, Time now) {
    if (faults_.size() == kMaxFaults && !faults_.contains(hash_text(key))) faults_.clear();
    const auto [entry, is_new] = faults_.try_emplace(hash_text(key));
    Fault& fault = entry->second;
    const bool has_begun =
        is_new || fault.cause_hash != hash_text(cause) || now - fault.last_reported >= kExpiry;
    fault = {hash_text(cause), now};
    return has_begun;
  }

  void clear_fault(std::string_view key) { faults_.erase(hash_text(key)); }

 private:
  struct Fault {
    size_t cause_hash = 0;
    Time last_reported;
  };

  static size_t hash_text(std::string_view text) { return std::hash<std::string_view>()(text); }

  std::map<size_t, Fault> faults_;
};

}  // namespace hwperf

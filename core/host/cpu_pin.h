#pragma once

#include <sched.h>

#include <optional>

#include "core/host/cpu_list.h"

namespace hwperf {

// Until destruction, pins the calling thread to the first of `cpus` in its affinity mask.
class CpuPin {
 public:
  explicit CpuPin(const CpuList& cpus) {
    if (::sched_getaffinity(0, sizeof original_mask_, original_mask_) != 0) return;
    for (const int cpu : cpus) {
      if (!CPU_ISSET_S(cpu, sizeof original_mask_, original_mask_)) continue;
      Mask mask = {};
      CPU_SET_S(cpu, sizeof mask, mask);
      if (::sched_setaffinity(0, sizeof mask, mask) == 0) cpu_ = cpu;
      return;
    }
  }
  CpuPin(const CpuPin&) = delete;
  CpuPin& operator=(const CpuPin&) = delete;
  ~CpuPin() {
    if (cpu_) ::sched_setaffinity(0, sizeof original_mask_, original_mask_);
  }

  // Unset if the affinity mask has none of `cpus`.
  std::optional<int> cpu() const { return cpu_; }

 private:
  using Mask = cpu_set_t[kMaxCpus / CPU_SETSIZE];

  Mask original_mask_ = {};
  std::optional<int> cpu_;
};

}  // namespace hwperf

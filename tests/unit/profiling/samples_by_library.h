#pragma once

#include <map>
#include <string>

#include "core/sampling/library_profile.h"

namespace hwperf {

// Keyed by "executable library".
using SamplesByLibrary = std::map<std::string, uint64_t>;

inline SamplesByLibrary take_samples_by_library(LibraryProfile& profile) {
  SamplesByLibrary samples;
  for (const DsoSampleCount& count : profile.take()) {
    samples[count.executable + " " + count.library] += count.samples;
  }
  return samples;
}

}  // namespace hwperf

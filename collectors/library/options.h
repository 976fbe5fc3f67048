#pragma once

#include "core/config/settings.h"
#include "core/sampling/sampled_event.h"

// The library collector's options; `report` reads the first two as well.
namespace hwperf::options {

inline constexpr Option kSample{
    .name = "sample",
    .kind = Option::kList,
    .placeholder = "EVENT[:PERIOD]",
    .help = "An event to attribute to executables and libraries, sampled every PERIOD events",
    .check = [](std::string_view value) { parse_sample_spec(value); }};

// The default is prime, so that it does not alias with a periodic timer.
inline constexpr Option kSampleFrequency{
    "sample.frequency",
    Option::kInteger,
    "HZ",
    "499",
    "Samples per second on each CPU for an event without a period; report defaults to 3989",
    1,
    10'000};

inline constexpr Option kLibraryLimit{
    "library.limit",
    Option::kInteger,
    "N",
    "100",
    "Maximum series for each sampled event; the others are summed as \"other\"",
    1,
    100'000};

}  // namespace hwperf::options

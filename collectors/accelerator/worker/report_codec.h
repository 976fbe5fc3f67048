#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collectors/accelerator/reading.h"

// The format on a worker's socket: a 32-bit length, then a Report as a cereal binary archive. Both
// ends run the same binary, so it has no version.
namespace hwperf::accelerator {

std::string encode_report(const Report& report);

// Removes the first report from `bytes`, or returns nullopt if it is incomplete. Throws Error for a
// malformed report, since a vendor library may have corrupted the worker's memory.
std::optional<Report> decode_report(std::string_view& bytes);

}  // namespace hwperf::accelerator

#pragma once

#include <string_view>

#include "core/config/settings.h"

namespace hwperf::accelerator {

// The hidden command, whose argument is a backend's name, and the socket for its reports.
inline constexpr std::string_view kWorkerCommand = "accelerator-worker";
inline constexpr int kWorkerSocket = 3;

// Samples one backend until the exporter exits. Throws Error if kWorkerSocket is not a socket.
[[noreturn]] void run_worker(std::string_view backend, const Settings& settings);

}  // namespace hwperf::accelerator

#pragma once

#include "core/config/settings.h"

namespace hwperf {

// Serves until SIGTERM or SIGINT, and reloads on SIGHUP. Throws Error if it cannot start.
[[noreturn]] void serve(const Settings& flags);

}  // namespace hwperf

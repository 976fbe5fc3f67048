#pragma once

#include <string>

#include "core/config/settings.h"

namespace hwperf {

// Throws Error with "`file`:LINE" of the invalid key or value.
Settings parse_config(const std::string& text, const std::string& file);

// Loads --config.file, if `flags` has it, and overrides its values with `flags`.
Settings load_settings(const Settings& flags);

// Throws Error if an empty value has replaced `previous_file` as the web config of `settings`: an
// unset variable in a template must not turn off TLS or passwords.
void check_web_config_is_kept(const std::string& previous_file, const Settings& settings);

}  // namespace hwperf

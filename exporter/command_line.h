#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exporter/commands/command.h"

namespace hwperf {

struct CommandLine {
  std::optional<CommandSpec> command;  // nullopt to serve metrics.
  Invocation invocation;               // Flags only; --config.file is not loaded yet.
  std::string help_text;               // Output of --help or --version: print it and exit.
};

std::vector<CommandSpec> list_commands();

// Throws Error.
CommandLine parse_command_line(std::vector<std::string> arguments);

}  // namespace hwperf

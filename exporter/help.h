#pragma once

#include <array>
#include <string>
#include <vector>

#include "exporter/commands/command.h"

// The texts of --help. help2man converts the one of --help-long to the man page.
namespace hwperf {

// These options are flags only, not keys of the config file.
inline constexpr Option kHelpOption{
    .name = "help", .kind = Option::kSwitch, .help = "Print this help", .alias = "-h"};
inline constexpr Option kHelpLongOption{
    .name = "help-long", .kind = Option::kSwitch, .help = "Print this help and each command's"};
inline constexpr Option kVersionOption{
    .name = "version", .kind = Option::kSwitch, .help = "Print the version"};
inline constexpr std::array kHelpOptions = {&kHelpOption, &kHelpLongOption, &kVersionOption};
// Every command has it.
inline constexpr Option kJsonOption{.name = "json", .kind = Option::kSwitch, .help = "Print JSON"};

std::string format_help(const std::vector<CommandSpec>& commands);
std::string format_command_help(const CommandSpec& command);

// format_help(), followed by each command's flags and examples.
std::string format_long_help(const std::vector<CommandSpec>& commands);

}  // namespace hwperf

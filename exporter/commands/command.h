#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/config/settings.h"

namespace hwperf {

struct Flag {
  std::string name;  // The long name, without dashes.
  std::string value;
};

struct Invocation {
  Settings settings;
  // The flags in order, with untrimmed values. Those with an empty value are left out.
  std::vector<Flag> ordered_flags;
  std::vector<std::string> arguments;  // The positional arguments, then those after `--`.
  bool json = false;
  Settings flags;  // `settings` without the config file.
};

struct Example {
  std::string_view arguments;  // After the command's name, in shell syntax.
  std::string_view description;
};

struct CommandSpec {
  std::string_view name;
  std::string_view summary;
  std::string_view details;  // A paragraph for --help.
  // The synopsis; empty if it takes none. If it has COMMAND, the first argument ends the flags.
  std::string_view arguments;
  std::vector<const Option*> options;  // In addition to the exporter's options.
  std::vector<Example> examples;
  // Returns the exit status. If it throws, main() prints the message and exits with status 1.
  int (*run)(const Invocation& invocation) = nullptr;
  bool hidden = false;
};

CommandSpec make_doctor_command();
CommandSpec make_list_command();
CommandSpec make_stat_command();
CommandSpec make_report_command();
CommandSpec make_top_command();
CommandSpec make_accelerator_worker_command();

}  // namespace hwperf

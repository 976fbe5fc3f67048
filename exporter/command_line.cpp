#include "exporter/command_line.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/config/catalog.h"
#include "exporter/config/config_file.h"
#include "exporter/config/server_options.h"
#include "exporter/help.h"
#include "exporter/node_exporter_flags.h"
#include "exporter/static_libraries.h"
#include "exporter/version.h"

namespace hwperf {
namespace {

struct FlagMatch {
  const Option* option = nullptr;
  bool is_negated = false;  // As in --no-collector.llc.
};

// Reads the arguments from left to right. A command's name makes its own options known, and the
// name of a program that the command runs ends the flags.
class CommandLineParser {
 public:
  explicit CommandLineParser(std::vector<std::string> arguments)
      : arguments_(std::move(arguments)) {
    options_.insert(options_.end(), kHelpOptions.begin(), kHelpOptions.end());
  }

  CommandLine parse() {
    while (index_ < arguments_.size() && !has_program_) {
      const std::string& argument = arguments_[index_++];
      if (argument == "--") break;
      if (argument.starts_with("--")) {
        read_long_flag(argument);
      } else if (argument.size() > 1 && argument.starts_with('-')) {
        read_short_flags(argument);
      } else if (!argument.empty()) {  // A template leaves "" for an optional argument.
        read_positional(argument);
      }
    }
    if (std::string text = format_requested_help(); !text.empty()) {
      return {.help_text = std::move(text)};
    }
    if (!node_exporter_flags_.empty()) throw make_node_exporter_error(node_exporter_flags_);
    while (index_ < arguments_.size()) add_argument(arguments_[index_++]);
    invocation_.json = invocation_.settings.is_on(kJsonOption);
    return {command_, std::move(invocation_)};
  }

 private:
  // `name` has its dashes, as in -e or --event.
  FlagMatch find_flag(std::string_view name) const {
    for (const Option* option : options_) {
      if (name == option->alias || (name.starts_with("--") && name.substr(2) == option->name)) {
        return {option};
      }
      if (option->kind == Option::kSwitch && name.starts_with("--no-") &&
          name.substr(5) == option->name) {
        return {option, true};
      }
    }
    return {};
  }

  void read_long_flag(const std::string& argument) {
    const size_t equals = argument.find('=');
    const std::string name = argument.substr(0, equals);
    const FlagMatch flag = find_flag(name);
    if (flag.option == nullptr) {
      if (!is_node_exporter_flag(name)) throw make_unknown_flag_error(name);
      // The error names them all, so that a copied manifest is fixed in one step.
      node_exporter_flags_.push_back(name);
    } else if (equals != argument.npos) {
      store_value(flag, argument.substr(equals + 1));
    } else {
      store_value(flag, flag.option->kind == Option::kSwitch ? "true" : take_value(name));
    }
  }

  // As in -a, -e cycles or -aAx,
  void read_short_flags(const std::string& argument) {
    // Go's flag package takes -event=cycles, which would be -e vent=cycles here.
    const std::string long_name = "-" + argument.substr(0, argument.find('='));
    if (find_flag(long_name).option != nullptr) {
      throw Error("unknown flag '{}'. Write {}, with two dashes.", long_name.substr(1), long_name);
    }
    for (size_t i = 1; i < argument.size(); ++i) {
      const std::string name = {'-', argument[i]};
      const FlagMatch flag = find_flag(name);
      if (flag.option == nullptr) throw make_unknown_flag_error(name);
      if (flag.option->kind != Option::kSwitch) {
        store_value(flag, i + 1 < argument.size() ? argument.substr(i + 1) : take_value(name));
        return;
      }
      store_value(flag, "true");
    }
  }

  // Consumes the next argument as the value of the flag `name`, unless it is a flag itself.
  std::string take_value(const std::string& name) {
    if (index_ == arguments_.size()) {
      throw Error("--{} needs a value. See --help.", find_flag(name).option->name);
    }
    const std::string& value = arguments_[index_++];
    if (value.starts_with("--") ||
        (value.starts_with('-') && find_flag(value.substr(0, 2)).option != nullptr)) {
      throw Error("{0} needs a value, but '{1}' follows it. Write --{2}=VALUE, or --{2}= for none.",
                  name, value, find_flag(name).option->name);
    }
    return value;
  }

  void store_value(FlagMatch flag, std::string value) {
    const Option& option = *flag.option;
    const std::string web_config_file = invocation_.settings.get_text(options::kWebConfigFile);
    try {
      if (flag.is_negated && !value.empty()) value = parse_switch(value) ? "false" : "true";
      invocation_.settings.set(option, value);
    } catch (const Error& error) {
      throw Error("--{}: {}", option.name, error.what());
    }
    check_web_config_is_kept(web_config_file, invocation_.settings);
    std::vector<Flag>& flags = invocation_.ordered_flags;
    if (!value.empty()) {
      flags.push_back({std::string(option.name), std::move(value)});
    } else if (option.kind != Option::kList) {
      std::erase_if(flags, [&](const Flag& earlier) { return earlier.name == option.name; });
    }
  }

  void read_positional(const std::string& argument) {
    if (command_) {
      add_argument(argument);
      has_program_ = command_->arguments.find("COMMAND") != std::string_view::npos;
    } else if (const auto command = std::ranges::find(commands_, argument, &CommandSpec::name);
               command != commands_.end()) {
      command_ = *command;
      options_.push_back(&kJsonOption);
      options_.insert(options_.end(), command->options.begin(), command->options.end());
    } else if (node_exporter_flags_.empty()) {  // Otherwise it may be the value of one.
      throw make_unknown_command_error(argument);
    }
  }

  void add_argument(const std::string& argument) {
    if (!command_ || command_->arguments.empty()) {
      throw Error("unexpected argument '{}'. See --help.", argument);
    }
    invocation_.arguments.push_back(argument);
  }

  // Empty if no flag requests a text.
  std::string format_requested_help() const {
    const Settings& settings = invocation_.settings;
    if (settings.is_on(kVersionOption)) {
      return fmt::format("hwperf_exporter {}\n\nLinked statically:\n{}\n", kVersion,
                         kStaticLibraries);
    }
    if (settings.is_on(kHelpLongOption)) return format_long_help(commands_);
    if (!settings.is_on(kHelpOption)) return "";
    return command_ ? format_command_help(*command_) : format_help(commands_);
  }

  Error make_unknown_flag_error(const std::string& name) const {
    std::vector<std::string> candidates;
    for (const Option* option : options_) {
      const bool is_negated = option->kind == Option::kSwitch && name.starts_with("--no-");
      candidates.push_back(fmt::format("--{}{}", is_negated ? "no-" : "", option->name));
    }
    std::string hint = name.size() == 2 ? "" : format_suggestions(name, candidates);
    const auto has_name = [&](const Option* option) {
      return name == option->alias || name == fmt::format("--{}", option->name);
    };
    for (const CommandSpec& command : commands_) {
      const bool has_flag =
          has_name(&kJsonOption) || std::ranges::any_of(command.options, has_name);
      if (command_ || command.hidden || !has_flag) continue;
      hint = fmt::format(" It must follow a command that takes it, such as `{}`.", command.name);
      break;
    }
    return Error("unknown flag '{}'.{} See --help.", name, hint);
  }

  Error make_unknown_command_error(const std::string& name) const {
    std::vector<std::string> candidates;
    for (const CommandSpec& command : commands_) {
      if (!command.hidden) candidates.emplace_back(command.name);
    }
    return Error("unknown command '{}'.{} See --help.", name, format_suggestions(name, candidates));
  }

  const std::vector<std::string> arguments_;
  const std::vector<CommandSpec> commands_ = list_commands();
  std::vector<const Option*> options_ = Catalog::instance().options();
  size_t index_ = 0;  // Of the next argument.
  bool has_program_ = false;
  std::vector<std::string> node_exporter_flags_;
  std::optional<CommandSpec> command_;
  Invocation invocation_;
};

}  // namespace

std::vector<CommandSpec> list_commands() {
  return {make_doctor_command(), make_list_command(), make_stat_command(),
          make_report_command(), make_top_command(),  make_accelerator_worker_command()};
}

CommandLine parse_command_line(std::vector<std::string> arguments) {
  return CommandLineParser(std::move(arguments)).parse();
}

}  // namespace hwperf

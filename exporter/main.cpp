#include <fcntl.h>

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "core/base/error.h"
#include "core/base/exit_process.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "exporter/command_line.h"
#include "exporter/config/config_file.h"
#include "exporter/config/server_options.h"
#include "exporter/serve.h"

namespace hwperf {
namespace {

// Keeps a socket or file from taking the number of a closed standard descriptor, and so receiving
// its output. The placeholder acts as a closed descriptor: read() and write() fail with EBADF, and
// a child process does not inherit it.
void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/", O_PATH | O_CLOEXEC) != fd) {
      throw Error("cannot reserve the closed descriptor {}: {}", fd, format_errno(errno));
    }
  }
}

// The variable is then removed, so that an accelerator worker does not read the file again.
void apply_default_config_file(Settings& flags) {
  constexpr const char* kVariable = "HWPERF_CONFIG_FILE";
  if (const char* file = ::secure_getenv(kVariable)) {
    Settings defaults;
    defaults.set(options::kConfigFile, file);
    defaults.override_with(flags);
    flags = std::move(defaults);
  }
  ::unsetenv(kVariable);
}

void log_fatal_error(const char* message) {
  if (log::get_format() == log::Format::kJson) {
    log::error("fatal error", {{"error", message}});
  } else {
    log::write_line(fmt::format("hwperf_exporter: {}\n", escape_unprintable(message)));
  }
  log::flush();
}

// Replaces the default terminate handler, which would block on a full standard error.
[[noreturn]] void abort_with_log() {
  try {
    if (const auto exception = std::current_exception()) std::rethrow_exception(exception);
    log_fatal_error("std::terminate was called");
  } catch (const std::exception& error) {
    log_fatal_error(error.what());
  } catch (...) {
    log_fatal_error("unknown exception");
  }
  std::abort();
}

int run_program(int argc, char** argv) {
  reserve_standard_descriptors();
  CommandLine command_line = parse_command_line({argv + 1, argv + argc});
  if (!command_line.help_text.empty()) {
    fmt::print("{}", command_line.help_text);
    return 0;
  }
  Settings& settings = command_line.invocation.settings;
  apply_default_config_file(settings);
  options::configure_log(settings);
  if (!command_line.command) {
    log::start_writer_thread();
    std::set_terminate(abort_with_log);
    serve(settings);
  }
  command_line.invocation.flags = settings;
  settings = load_settings(settings);
  options::configure_log(settings);
  return command_line.command->run(command_line.invocation);
}

}  // namespace
}  // namespace hwperf

int main(int argc, char** argv) {
  using namespace hwperf;
  int status = 1;
  try {
    const int result = run_program(argc, argv);
    if (std::fflush(stdout) != 0) throw Error("cannot write the output: {}", format_errno(errno));
    status = result;
  } catch (const std::exception& error) {
    log_fatal_error(error.what());
  }
  exit_process(status);
}

#pragma once

#include <string>

#include "core/base/fd.h"

namespace hwperf::log {

// A pipe to serve as the standard error of a child process. Its lines are logged as warnings, so
// the child does not depend on this process's standard error, and the log keeps its format.
class Pipe {
 public:
  // `message` is the `msg` of each log line. Throws Error.
  explicit Pipe(std::string message);

  // For the child. The caller closes it after starting the child.
  Fd take_write_end() { return std::move(write_end_); }

  // For poll(). It is closed at the end of the stream.
  const Fd& read_end() const { return read_end_; }

  // Logs the complete lines that have arrived, and at the end of the stream the rest. It does not
  // wait for more, and reads at most a pipe's default capacity.
  void log_lines();

 private:
  std::string message_;
  Fd read_end_;
  Fd write_end_;
  std::string partial_line_;
};

}  // namespace hwperf::log

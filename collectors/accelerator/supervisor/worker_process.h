#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "collectors/accelerator/reading.h"
#include "core/base/fd.h"
#include "core/base/log_pipe.h"

namespace hwperf::accelerator {

// The exporter's handle to a worker process. PR_SET_PDEATHSIG kills the worker when the thread that
// created it exits.
class WorkerProcess {
 public:
  // Starts this binary with the arguments. Throws Error.
  explicit WorkerProcess(std::vector<std::string> arguments);
  WorkerProcess(const WorkerProcess&) = delete;
  ~WorkerProcess() { kill_and_reap(); }

  const Fd& socket() const { return socket_; }
  const Fd& stderr_pipe() const { return stderr_pipe_.read_end(); }

  // Logs the worker's standard error, and returns the reports that have arrived, without blocking.
  // Throws Error.
  std::vector<Report> read_reports();

  // Whether read_reports() has reached the end of the stream.
  bool has_exited() const { return has_exited_; }

  // Sends SIGKILL and blocks in waitpid, indefinitely if the worker is blocked in a driver. Returns
  // the wait status.
  int kill_and_reap();

 private:
  Fd socket_;
  log::Pipe stderr_pipe_{"output of an accelerator worker"};
  pid_t pid_ = 0;
  bool has_exited_ = false;
  std::string receive_buffer_;
};

}  // namespace hwperf::accelerator

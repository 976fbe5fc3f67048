#include "collectors/accelerator/supervisor/worker_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "collectors/accelerator/worker/report_codec.h"
#include "collectors/accelerator/worker/worker.h"

namespace hwperf::accelerator {

WorkerProcess::WorkerProcess(std::vector<std::string> arguments) {
  int sockets[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
    throw Error("socketpair: {}", format_errno(errno));
  }
  socket_ = Fd(sockets[0]);
  const Fd worker_socket(sockets[1]);
  const Fd worker_stderr = stderr_pipe_.take_write_end();

  posix_spawn_file_actions_t file_actions;
  ::posix_spawn_file_actions_init(&file_actions);
  ::posix_spawn_file_actions_adddup2(&file_actions, worker_stderr.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_adddup2(&file_actions, worker_socket.get(), kWorkerSocket);
  ::posix_spawn_file_actions_addclosefrom_np(&file_actions, kWorkerSocket + 1);
  // Vendor libraries write to standard output, which may hold doctor's JSON.
  ::posix_spawn_file_actions_addopen(&file_actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  // A separate session keeps a terminal's SIGINT from being counted as a crash. SIGHUP is blocked
  // because `pkill -HUP` reaches the workers too.
  posix_spawnattr_t attributes;
  sigset_t blocked_signals;
  ::sigemptyset(&blocked_signals);
  ::sigaddset(&blocked_signals, SIGHUP);
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &blocked_signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

  std::vector<char*> argv = {program_invocation_name};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const int spawn_error =
      ::posix_spawn(&pid_, "/proc/self/exe", &file_actions, &attributes, argv.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&file_actions);
  if (spawn_error != 0) throw Error("posix_spawn: {}", format_errno(spawn_error));
}

std::vector<Report> WorkerProcess::read_reports() {
  stderr_pipe_.log_lines();
  char block[32768];
  const ssize_t length = ::recv(socket_.get(), block, sizeof block, MSG_DONTWAIT);
  has_exited_ = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
  if (length <= 0) return {};
  std::vector<Report> reports;
  receive_buffer_.append(block, length);
  std::string_view unparsed = receive_buffer_;
  while (auto report = decode_report(unparsed)) reports.push_back(std::move(*report));
  receive_buffer_.erase(0, receive_buffer_.size() - unparsed.size());
  return reports;
}

int WorkerProcess::kill_and_reap() {
  int status = 0;
  if (const pid_t pid = std::exchange(pid_, 0); pid > 0) {
    ::kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
    stderr_pipe_.log_lines();
  }
  return status;
}

}  // namespace hwperf::accelerator

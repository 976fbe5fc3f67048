// In LD_PRELOAD, this makes BPF_MAP_CREATE fail with ENOMEM while $FAILING_BPF_FILE exists.
#include <linux/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdlib>

#include "tests/fakes/syscall_interposer.h"

extern "C" long syscall(long number, ...) noexcept {
  va_list list;
  va_start(list, number);
  const SyscallArguments arguments = read_syscall_arguments(list);
  va_end(list);
  struct stat status {};
  if (number == SYS_bpf && static_cast<int>(arguments[0]) == BPF_MAP_CREATE &&
      ::stat(std::getenv("FAILING_BPF_FILE"), &status) == 0) {
    errno = ENOMEM;
    return -1;
  }
  return call_real_syscall(number, arguments);
}

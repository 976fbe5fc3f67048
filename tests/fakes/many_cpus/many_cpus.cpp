// In LD_PRELOAD, this opens the counters of a CPU that does not exist on one that does. With a fake
// sysfs, the exporter then has the descriptors and BPF maps of a larger machine.
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "tests/fakes/syscall_interposer.h"

extern "C" long syscall(long number, ...) noexcept {
  va_list list;
  va_start(list, number);
  SyscallArguments arguments = read_syscall_arguments(list);
  va_end(list);

  if (const int cpu = static_cast<int>(arguments[2]); number == SYS_perf_event_open && cpu >= 0) {
    arguments[2] = cpu % ::get_nprocs();
  }
  return call_real_syscall(number, arguments);
}

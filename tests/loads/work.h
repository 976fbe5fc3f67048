// Known amounts of work, for the programs that tests drive.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

namespace loads {

inline void require(bool success, const char* what) {
  if (success) return;
  std::perror(what);
  std::exit(1);
}

inline void fault(uint64_t count) {
  constexpr uint64_t kPagesAtOnce = 256;  // Below the size of a huge page.
  const uint64_t page = getpagesize();
  auto* memory = static_cast<char*>(mmap(nullptr, kPagesAtOnce * page, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(memory != MAP_FAILED, "mmap");
  madvise(memory, kPagesAtOnce * page, MADV_NOHUGEPAGE);
  for (uint64_t i = 0; i < count; ++i) {
    *static_cast<volatile char*>(memory + i % kPagesAtOnce * page) = 1;
    if ((i + 1) % kPagesAtOnce == 0) madvise(memory, kPagesAtOnce * page, MADV_DONTNEED);
  }
  munmap(memory, kPagesAtOnce * page);
}

inline void loop(uint64_t instructions) {
#ifdef __aarch64__
  // QEMU's time grows with the number of branches, so most instructions run in blocks of 64.
  uint64_t blocks = instructions / 64, rounds = instructions % 64 / 2;
  asm volatile(
      "cbz %0, 2f\n 1: .rept 62\n nop\n .endr\n subs %0, %0, #1\n b.ne 1b\n"
      "2: cbz %1, 4f\n 3: subs %1, %1, #1\n b.ne 3b\n 4:"
      : "+r"(blocks), "+r"(rounds)::"cc");
#else
  uint64_t rounds = instructions / 2;
  asm volatile("1: sub $1, %0\n jnz 1b" : "+r"(rounds)::"cc");
#endif
}

inline double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

inline void spin(double seconds) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) loop(100'000);
}

inline void move_to_cpu(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  require(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

inline void join(const std::string& cgroup) {
  const int fd = open((cgroup + "/cgroup.procs").c_str(), O_WRONLY);
  require(write(fd, "0", 1) == 1, "join");
  close(fd);
}

}  // namespace loads

// Built twice, so that two libraries contain identical code.
#include "tests/loads/profiling/burn.h"

#include <sys/mman.h>
#include <unistd.h>

extern "C" void BURN(uint64_t iterations, uint64_t faults) {
  if (iterations > 0) count_down(iterations);
  if (faults == 0) return;
  const size_t size = getpagesize();
  void* page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (uint64_t i = 0; i < faults; ++i) {
    *static_cast<volatile char*>(page) = 1;
    madvise(page, size, MADV_DONTNEED);
  }
  munmap(page, size);
}

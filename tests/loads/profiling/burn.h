#pragma once

#include <cstdint>

// Exactly two instructions per iteration. `iterations` is not modified, so the compiler adds no
// copy.
[[gnu::always_inline]] inline void count_down(uint64_t iterations) {
#ifdef __aarch64__
  asm volatile("subs x9, %0, #1\n b.eq 2f\n 1: subs x9, x9, #1\n b.ne 1b\n 2:"
               :
               : "r"(iterations)
               : "x9", "cc");
#else
  asm volatile("lea -1(%0), %%rcx\n jrcxz 2f\n 1: sub $1, %%rcx\n jnz 1b\n 2:"
               :
               : "r"(iterations)
               : "rcx", "cc");
#endif
}

#pragma once

#include <unistd.h>

#include <cstdio>

// GCC defines the macro, and Clang has the feature test.
#ifdef __SANITIZE_ADDRESS__
#define HWPERF_HAS_LEAK_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HWPERF_HAS_LEAK_SANITIZER
#endif
#endif

#ifdef HWPERF_HAS_LEAK_SANITIZER
#include <sanitizer/lsan_interface.h>
#endif

namespace hwperf {

// Call this instead of returning from main. A collector's thread may hang and is never joined, so
// static destructors must not run.
[[noreturn]] inline void exit_process(int status) {
  std::fflush(nullptr);
#ifdef HWPERF_HAS_LEAK_SANITIZER
  __lsan_do_leak_check();
#endif
  ::_exit(status);
}

}  // namespace hwperf

#pragma once

#include <cstdint>

namespace hwperf::region {

// Reads the time stamp counter (x86-64) or the virtual counter (AArch64). Everything before the
// read has finished, and nothing after it has begun.
[[gnu::always_inline]] inline std::uint64_t ticks_at_start() noexcept {
#if defined(__x86_64__)
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  __asm__ volatile("lfence\n rdtsc\n lfence" : "=a"(low), "=d"(high) : : "memory");
  return high << 32 | low;
#elif defined(__aarch64__)
  std::uint64_t ticks = 0;
  __asm__ volatile("isb\n mrs %0, cntvct_el0\n isb" : "=r"(ticks) : : "memory");
  return ticks;
#else
#error "hwperf::region has a timer for x86-64 and AArch64 only"
#endif
}

// The same, for the end of the timed code.
[[gnu::always_inline]] inline std::uint64_t ticks_at_stop() noexcept {
#if defined(__x86_64__)
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  __asm__ volatile("rdtscp\n lfence" : "=a"(low), "=d"(high) : : "rcx", "memory");
  return high << 32 | low;
#else
  return ticks_at_start();
#endif
}

// Forces the compiler to compute `value`, and acts as a compiler memory barrier.
template <typename Value>
[[gnu::always_inline]] inline void keep(const Value& value) noexcept {
  __asm__ volatile("" : : "r,m"(value) : "memory");
}

// Times short code with no system call. The tick rate is independent of the core frequency.
class CycleTimer {
 public:
  [[gnu::always_inline]] void start() {
    if (running_) misuse("CycleTimer::start() was called twice without stop()");
    running_ = true;
    started_ = ticks_at_start();
  }

  // The ticks since start() or lap(), less the timer's overhead. Throws Error if it is not running.
  [[gnu::always_inline]] std::uint64_t stop() {
    const std::uint64_t elapsed = ticks_at_stop() - started_;
    if (!running_) misuse("CycleTimer::stop() or lap() was called before start()");
    running_ = false;
    return elapsed > overhead_ ? elapsed - overhead_ : 0;
  }

  [[gnu::always_inline]] std::uint64_t lap() {
    const std::uint64_t elapsed = stop();
    start();
    return elapsed;
  }

  // overhead() is the median tick count of an empty measurement. Both are measured on first use.
  static std::uint64_t overhead();
  static double ticks_per_second();

  static double seconds(std::uint64_t ticks) {
    return static_cast<double>(ticks) / ticks_per_second();
  }

 private:
  [[noreturn]] static void misuse(const char* message);

  std::uint64_t overhead_ = overhead();
  std::uint64_t started_ = 0;
  bool running_ = false;
};

}  // namespace hwperf::region

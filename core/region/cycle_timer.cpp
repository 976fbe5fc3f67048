#include <hwperf/cycle_timer.h>
#include <hwperf/region.h>

#include <ctime>

#include "core/region/median.h"

namespace hwperf::region {
namespace {

uint64_t measure_timer_overhead() {
  std::vector<uint64_t> samples(1001);
  for (uint64_t& ticks : samples) {
    const uint64_t started = ticks_at_start();
    ticks = ticks_at_stop() - started;
  }
  return compute_median(std::move(samples));
}

#ifdef __aarch64__

double measure_tick_rate() {
  uint64_t hertz = 0;
  asm("mrs %0, cntfrq_el0" : "=r"(hertz));
  return static_cast<double>(hertz);
}

#else

struct ClockSample {
  uint64_t ticks = 0;
  int64_t ns = 0;
};

// Returns the attempt with the fewest ticks around clock_gettime, as any may be interrupted.
ClockSample read_both_clocks() {
  ClockSample best;
  uint64_t min_width = UINT64_MAX;
  for (int attempt = 0; attempt < 16; ++attempt) {
    timespec now{};
    const uint64_t before = ticks_at_start();
    ::clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    const uint64_t width = ticks_at_stop() - before;
    if (width >= min_width) continue;
    min_width = width;
    best = {before + width / 2, now.tv_sec * 1'000'000'000 + now.tv_nsec};
  }
  return best;
}

// CPUID seldom reports the TSC frequency, so calibrate it against CLOCK_MONOTONIC_RAW.
double measure_tick_rate() {
  constexpr int64_t kCalibrationNs = 2'000'000;
  const ClockSample first = read_both_clocks();
  ClockSample last = first;
  while (last.ns - first.ns < kCalibrationNs) last = read_both_clocks();
  return static_cast<double>(last.ticks - first.ticks) * 1e9 /
         static_cast<double>(last.ns - first.ns);
}

#endif

}  // namespace

uint64_t CycleTimer::overhead() {
  static const uint64_t ticks = measure_timer_overhead();
  return ticks;
}

double CycleTimer::ticks_per_second() {
  static const double rate = measure_tick_rate();
  return rate;
}

void CycleTimer::misuse(const char* message) { throw Error(message); }

}  // namespace hwperf::region

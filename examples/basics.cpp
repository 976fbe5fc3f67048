// Start, lap, stop, a scope, and the timer on its own.
#include <hwperf/region.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

using namespace hwperf::region;

static long fibonacci(int n) {
  static const Region region("fibonacci", "instructions,cpu-clock");
  const Scope scope(region);
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main() {
  const Region region("fill", "{cycles,instructions},page-faults");
  region.start();
  std::vector<char> buffer(8 << 20, 1);
  keep(buffer.data());
  const Measurement first = region.lap();
  std::memset(buffer.data(), 2, buffer.size());
  keep(buffer.data());
  const Measurement second = region.stop();
  std::printf("page faults: %.0f, then %.0f\n", first["page-faults"], second["page-faults"]);

  keep(fibonacci(20));
  for (const Region& entry : Region::all()) {
    std::printf("%s: %s\n", entry.name().data(), entry.total().to_string().c_str());
  }

  CycleTimer timer;
  timer.start();
  keep(std::strtod("3.14159", nullptr));
  const std::uint64_t ticks = timer.stop();
  std::printf("strtod: %.0f ns\n", CycleTimer::seconds(ticks) * 1e9);
}

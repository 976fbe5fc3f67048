// Usage: region_probe EVENTS INSTRUCTIONS...
// Measures loops of those lengths with stop(), lap() and Scope, and prints a line for each.
// A length such as 50x1000 is 50 calls of 1000 instructions, of which the total is printed.
#include <hwperf/region.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "tests/loads/profiling/burn.h"

namespace {

using hwperf::region::Measurement;
using hwperf::region::Region;

void print_measurement(const char* method, const char* length, const Measurement& measurement) {
  std::printf("way=%s length=%s %s\n", method, length, measurement.to_string().c_str());
}

// Each method is a separate function, so that `iterations` is in a register beforehand and only the
// loop lies between the start and stop snapshots.
[[gnu::noinline]] Measurement measure_with_stop(const Region& region, uint64_t iterations) {
  region.start();
  count_down(iterations);
  return region.stop();
}

[[gnu::noinline]] Measurement measure_after_lap(const Region& region, uint64_t iterations) {
  region.start();
  region.lap();
  count_down(iterations);
  return region.stop();
}

[[gnu::noinline]] void measure_with_scope(const Region& region, uint64_t iterations) {
  const hwperf::region::Scope scope(region);
  count_down(iterations);
}

}  // namespace

int main(int argc, char** argv) {
  const Region region("probe", argv[1]);
  for (int i = 2; i < argc; ++i) {
    const char* separator = std::strchr(argv[i], 'x');
    const char* length = separator != nullptr ? separator + 1 : argv[i];
    const uint64_t iterations = std::strtoull(length, nullptr, 10) / 2;
    print_measurement("stop", length, measure_with_stop(region, iterations));
    print_measurement("lap", length, measure_after_lap(region, iterations));
    const Region scoped(std::string("scope ") + length, argv[1]);
    const long call_count = separator != nullptr ? std::strtol(argv[i], nullptr, 10) : 1;
    for (long call = 0; call < call_count; ++call) measure_with_scope(scoped, iterations);
    print_measurement("scope", length, scoped.total());
  }
  print_measurement("overhead", "0", region.overhead());
  std::printf("way=reads in_user_space=%d user_space_only=%d\n", region.reads_in_user_space(),
              region.counts_user_space_only());
}

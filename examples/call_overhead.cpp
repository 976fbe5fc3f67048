// What a function call costs with 0 to 7 integer arguments.
#include <hwperf/region.h>

#include <cstdio>
#include <utility>

using namespace hwperf::region;

template <typename... Arguments>
static void callee(Arguments... /*arguments*/) {}

template <int... kValues>
static void measure_calls(std::integer_sequence<int, kValues...> /*values*/) {
  constexpr int kCalls = 10'000;
  // Through a volatile pointer, so that the compiler must make the call and pass every argument.
  static void (*volatile function)(decltype(kValues)...) = callee;
  const Region region("call", "instructions:u");
  const Measurement typical = median(repeat(region, 21, Cache::kWarm, [] {
    for (int i = 0; i < kCalls; ++i) function(kValues...);
  }));

  std::printf("%9zu %6.2f", sizeof...(kValues), static_cast<double>(typical.ticks()) / kCalls);
  const Count instructions = typical.counts()[0];
  if (instructions.value) {
    std::printf(" %12.2f\n", *instructions.value / kCalls);
  } else {
    std::printf(" %12s\n", instructions.reason.data());
  }
}

template <int... kCounts>
static void measure_each(std::integer_sequence<int, kCounts...> /*counts*/) {
  (measure_calls(std::make_integer_sequence<int, kCounts>()), ...);
}

int main() {
  std::puts("arguments  ticks instructions   (for each call, including its loop iteration)");
  measure_each(std::make_integer_sequence<int, 8>());
}

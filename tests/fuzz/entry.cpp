// libFuzzer's entry point. The environment variable HWPERF_FUZZ selects the parser.
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const hwperf::FuzzedParser parser =
      hwperf::get_fuzzed_parsers().at(std::getenv("HWPERF_FUZZ"));
  parser({reinterpret_cast<const char*>(data), size});
  return 0;
}

// The functions of libcuda that scripts/compare_nvidia.py calls. Each kernel launch appends a load
// to the scenario file.
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#pragma GCC visibility push(default)
extern "C" {

int cuInit() { return 0; }
int cuDeviceGet() { return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuModuleLoadData() { return 0; }
int cuModuleGetFunction() { return 0; }
int cuCtxSynchronize() { return 0; }
int cuMemAllocHost_v2() { return 0; }
int cuMemAlloc_v2() { return 0; }
int cuMemcpyHtoD_v2() { return 0; }
int cuMemcpyDtoH_v2() { return 0; }

// The kernel's one parameter is its length in nanoseconds.
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void*, uint64_t** parameters, void**) {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  const double from = static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
  const double until = from + static_cast<double>(*parameters[0]) / 1e9;
  FILE* scenario = std::fopen(std::getenv("HWPERF_FAKE_SCENARIO"), "a");
  std::fprintf(scenario, "\nload pid=%d from=%f until=%f", ::getpid(), from, until);
  std::fclose(scenario);
  return ::usleep(*parameters[0] / 1000);
}
}
#pragma GCC visibility pop

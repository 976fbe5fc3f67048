hwperf_import_package(papi papi)
hwperf_add_benchmark(region_cost
  SOURCES region_cost.cpp
  USES hwperf::region dep::papi benchmark::benchmark_main)

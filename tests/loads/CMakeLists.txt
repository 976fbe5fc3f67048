hwperf_add_load(load load.cpp)
hwperf_add_load(pin_counters pin_counters.cpp)

hwperf_add_subdirectories(*)

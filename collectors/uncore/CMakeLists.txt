hwperf_add_collector(uncore SOURCES uncore.cpp uncore_plan.cpp)

hwperf_add_library(core_verify SOURCES free_memory.cpp microbenchmarks.cpp verify.cpp USES core_counters)

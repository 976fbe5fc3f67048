hwperf_add_collector(workload SOURCES workload.cpp workload_table.cpp)

hwperf_add_collector(process SOURCES process.cpp)

hwperf_add_collector(cpu SOURCES cpu.cpp)

hwperf_add_benchmark(many_cpus SOURCES many_cpus.cpp USES exporter benchmark::benchmark)
target_compile_definitions(many_cpus PRIVATE HWPERF_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

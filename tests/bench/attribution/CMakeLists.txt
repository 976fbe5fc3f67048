hwperf_add_benchmark(baseline_cgroup_events SOURCES baseline_cgroup_events.cpp USES core_counters)

hwperf_add_benchmark(baseline_every_switch SOURCES baseline_every_switch.cpp USES core_counters)
hwperf_add_bpf_skeleton(baseline_every_switch baseline_every_switch.bpf.c)

find_library(prometheus_pull_LIBRARY prometheus-cpp-pull REQUIRED)
hwperf_add_benchmark(baseline_exposer SOURCES baseline_exposer.cpp
                 USES dep::prometheus ${prometheus_pull_LIBRARY} nlohmann_json::nlohmann_json)

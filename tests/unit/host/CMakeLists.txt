hwperf_add_unit_tests(host cgroup_mount_test.cpp cpu_list_test.cpp text_test.cpp workload_test.cpp)

hwperf_add_unit_tests(series counter_store_test.cpp label_value_test.cpp series_table_test.cpp
  workload_table_test.cpp)

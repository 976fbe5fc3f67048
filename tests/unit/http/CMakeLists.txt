hwperf_add_unit_tests(http
  connection_table_test.cpp hello_retry_test.cpp rate_limiter_test.cpp request_head_test.cpp
  server_test.cpp work_queue_test.cpp)

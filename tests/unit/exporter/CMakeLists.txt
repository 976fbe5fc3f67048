hwperf_add_unit_tests(exporter
  config_test.cpp fault_log_test.cpp golden_test.cpp gzip_test.cpp response_body_test.cpp
  scraper_test.cpp serializer_test.cpp zero_start_test.cpp)
target_sources(exporter_tests PRIVATE
  command_line_test.cpp doctor_test.cpp log_writer_test.cpp web_config_test.cpp
  yaml_limits_test.cpp)
target_link_libraries(exporter_tests PUBLIC z)

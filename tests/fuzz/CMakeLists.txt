hwperf_add_unit_tests(fuzz corpus_test.cpp parsers.cpp)

add_library(fuzz_entry OBJECT entry.cpp)
if(HWPERF_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer parsers.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_entry test_support)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

find_package(benchmark REQUIRED)

add_custom_target(benchmarks)
function(hwperf_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  add_dependencies(benchmarks ${name})
endfunction()

hwperf_add_subdirectories(*)

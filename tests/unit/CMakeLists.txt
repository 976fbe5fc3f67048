find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE
  exporter core_region_c_api dep::prometheus GTest::gmock rapidcheck)
target_compile_options(test_support INTERFACE -O0)
target_compile_definitions(test_support INTERFACE
  HWPERF_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures"
  HWPERF_TESTS_BUILD="${PROJECT_BINARY_DIR}/tests")

add_executable(unit_tests main.cpp)
target_link_libraries(unit_tests PRIVATE test_support)
# PRE_TEST: ctest lists the test cases, so a build never runs unit_tests.
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

# hwperf_add_unit_tests(AREA SOURCE...), called by each subdirectory.
function(hwperf_add_unit_tests area)
  # The tests of these areas start no thread, so the TSan build omits them.
  set(single_threaded_areas attribution events fuzz host resctrl series top)
  add_library(${area}_tests OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${area}_tests PRIVATE test_support)
  if(NOT (HWPERF_SANITIZE STREQUAL thread AND area IN_LIST single_threaded_areas))
    target_link_libraries(unit_tests PRIVATE ${area}_tests)
  endif()
endfunction()

set(HWPERF_UNIT_AREAS "*" CACHE STRING "The subdirectories of tests/unit to build, as a list of globs")
foreach(area IN LISTS HWPERF_UNIT_AREAS)
  hwperf_add_subdirectories(${area})
endforeach()

cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug, RelWithDebInfo, MinSizeRel or None")
# As in the presets. The headers of the dependencies are most of the compile time.
option(CMAKE_UNITY_BUILD "Compile each directory as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "Sources in a translation unit; 0 is no limit")
project(hwperf VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests and benchmarks" OFF)
option(HWPERF_REGION_ONLY "Build only the region library, without the exporter's dependencies" OFF)
option(HWPERF_WERROR "Treat warnings as errors with the compilers of CI, g++ 12 and clang 14" OFF)
option(HWPERF_COVERAGE "Instrument the libraries for gcov" OFF)
set(HWPERF_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
# Loading these as shared libraries is a third of the run time of a short `stat`.
set(HWPERF_STATIC AUTO CACHE STRING
  "Link the C++ libraries and the small C libraries statically: ON, OFF, or AUTO if their archives exist")
if(HWPERF_SANITIZE)
  set(HWPERF_STATIC OFF)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
if(HWPERF_REGION_ONLY)
  add_subdirectory(core)
  return()
endif()
include(cmake/Bpf.cmake)

add_subdirectory(core)
add_subdirectory(collectors)
add_subdirectory(exporter)
include(cmake/Packaging.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
hwperf_fail_if_missing()

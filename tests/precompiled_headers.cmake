# Precompiles the third-party headers for the sanitizer builds, where Clang spends half of its time
# on them. The release build has no precompiled header, so it still detects a missing #include.

set(library_headers
  <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <deque> <filesystem>
  <functional> <map> <memory> <mutex> <optional> <set> <span> <string> <thread> <unordered_map>
  <unordered_set> <variant> <vector> <fmt/format.h> <nlohmann/json.hpp>)
set(test_headers <future> <random> <gmock/gmock.h> <gtest/gtest.h> <rapidcheck.h> <rapidcheck/gtest.h>)

# Clang rejects a precompiled header unless these options are the same as in its compilation.
function(hwperf_set_precompiled_header_options target)
  set_property(TARGET ${target} PROPERTY POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -pthread -fno-semantic-interposition)
  # The release build checks fmt's format strings, and Clang 14's consteval is unreliable.
  target_compile_definitions(${target} PRIVATE FMT_CONSTEVAL=)
endfunction()

# hwperf_define_precompiled_header(TARGET HEADER...)
function(hwperf_define_precompiled_header target)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  target_precompile_headers(${target} PRIVATE ${ARGN})
  hwperf_set_precompiled_header_options(${target})
endfunction()

# Applies the precompiled header of the target `name` to the targets of the same type in `directory`
# and its subdirectories.
function(hwperf_use_precompiled_header name directory)
  get_target_property(expected_type ${name} TYPE)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL expected_type)
      target_precompile_headers(${target} REUSE_FROM ${name})
      hwperf_set_precompiled_header_options(${target})
    endif()
  endforeach()
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    hwperf_use_precompiled_header(${name} ${subdirectory})
  endforeach()
endfunction()

# hwperf_add_library gives it the options of the libraries that use it.
hwperf_add_library(library_pch)
hwperf_define_precompiled_header(library_pch ${library_headers})
foreach(directory core collectors exporter)
  hwperf_use_precompiled_header(library_pch ${PROJECT_SOURCE_DIR}/${directory})
endforeach()

find_package(GTest REQUIRED)
add_library(test_pch OBJECT)
target_link_libraries(test_pch PRIVATE GTest::gmock)
hwperf_define_precompiled_header(test_pch ${library_headers} ${test_headers})
hwperf_use_precompiled_header(test_pch ${PROJECT_SOURCE_DIR}/tests/unit)

# Finds the dependencies and downloads nothing. scripts/setup installs them on Debian.
include(${CMAKE_CURRENT_LIST_DIR}/Imports.cmake)

hwperf_find_package(PkgConfig)
hwperf_find_package(Threads)
hwperf_find_package(fmt 9)
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  # The sources include the headers of fmt 9. fmt::join and fmt::format have since moved.
  target_compile_options(fmt::fmt INTERFACE "SHELL:-include fmt/ranges.h")
endif()
hwperf_find_package(nlohmann_json)
hwperf_find_package(utf8cpp)
hwperf_import_library(pfm perfmon/pfmlib.h "libpfm4, later than 4.13.0")

# The region library needs only what is above.
if(HWPERF_REGION_ONLY)
  hwperf_fail_if_missing()
  return()
endif()

hwperf_find_program(BPF_CLANG clang)
hwperf_find_program(BPFTOOL bpftool)
hwperf_find_package(cereal)
hwperf_find_package(OpenSSL 3)
hwperf_import_package(bpf libbpf>=1.1)
hwperf_import_package(cap libcap)
hwperf_import_package(crypt libxcrypt)
hwperf_import_package(elf libelf)
hwperf_import_package(isal libisal)
hwperf_import_package(nghttp2 libnghttp2)
hwperf_import_package(re2 re2)
hwperf_import_package(yaml yaml-cpp)
# The exporter does not use CivetWeb's TLS, but an archive may have been built with it.
hwperf_import_library(civetweb civetweb.h "CivetWeb 1.16 or later" OpenSSL::SSL Threads::Threads)

find_path(protozero_INCLUDE_DIR protozero/pbf_reader.hpp)
if(protozero_INCLUDE_DIR)
  add_library(dep::protozero INTERFACE IMPORTED)
  target_include_directories(dep::protozero INTERFACE ${protozero_INCLUDE_DIR})
else()
  hwperf_add_missing(protozero)
endif()

if(BUILD_TESTING AND NOT CMAKE_CROSSCOMPILING)
  hwperf_find_package(GTest)
  hwperf_find_package(rapidcheck)
  hwperf_find_package(benchmark)
endif()
hwperf_fail_if_missing()

include(${CMAKE_CURRENT_LIST_DIR}/StaticLinking.cmake)

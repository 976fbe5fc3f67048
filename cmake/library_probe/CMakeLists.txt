# Tells scripts/setup which libraries it must compile, in the file missing.txt.
cmake_minimum_required(VERSION 3.25)
project(hwperf_library_probe LANGUAGES CXX)
include(../LibraryChecks.cmake)

hwperf_find_checked_library(civetweb civetweb.h)
hwperf_find_checked_library(pfm perfmon/pfmlib.h)
file(WRITE ${PROJECT_BINARY_DIR}/missing.txt "")
if(NOT civetweb_FOUND)
  file(APPEND ${PROJECT_BINARY_DIR}/missing.txt "civetweb\n")
endif()
if(NOT pfm_FOUND)
  file(APPEND ${PROJECT_BINARY_DIR}/missing.txt "libpfm4\n")
endif()

# Finds CivetWeb and libpfm4, and skips the builds of them that are known to be broken. The checks
# read the files and run nothing, so they also work in a cross build.

# hwperf_read_definition(VARIABLE HEADER MACRO): reads the value of a string literal macro.
function(hwperf_read_definition variable header macro_name)
  file(STRINGS ${header} definition REGEX "#define ${macro_name} +\"")
  string(REGEX REPLACE ".*\"(.*)\".*" "\\1" value "${definition}")
  set(${variable} "${value}" PARENT_SCOPE)
endfunction()

# hwperf_reject_candidate(RESULT PATH REASON), in a VALIDATOR of find_path() or find_library().
macro(hwperf_reject_candidate result path reason)
  set_property(GLOBAL APPEND PROPERTY hwperf_rejections "${path} is rejected: ${reason}")
  set(${result} FALSE PARENT_SCOPE)
  return()
endmacro()

function(hwperf_validate_civetweb_header result directory)
  cmake_path(APPEND directory civetweb.h OUTPUT_VARIABLE header)
  hwperf_read_definition(version ${header} CIVETWEB_VERSION)
  if(NOT version VERSION_GREATER_EQUAL 1.16)
    hwperf_reject_candidate(${result} ${header} "its version is ${version}")
  endif()
endfunction()

# The file name does not give the version: Debian's 1.16 is libcivetweb.so.1.15.0.
function(hwperf_validate_civetweb_library result library)
  file(STRINGS ${library} symbols REGEX "mg_base64_decode")
  if(NOT symbols)
    hwperf_reject_candidate(${result} ${library} "it lacks mg_base64_decode, as versions before 1.16 do")
  endif()
endfunction()

# The header has no release number, but it enumerates the PMUs of all architectures.
function(hwperf_validate_pfm_header result directory)
  cmake_path(APPEND directory perfmon/pfmlib.h OUTPUT_VARIABLE header)
  file(STRINGS ${header} enumerators REGEX "PFM_PMU_AMD64_FAM1AH_ZEN5")
  if(NOT enumerators)
    hwperf_reject_candidate(${result} ${header} "it has no event table for AMD Zen 5")
  endif()
endfunction()

# Only the library that is installed with the accepted header has that header's tables.
function(hwperf_validate_pfm_library result library)
  cmake_path(SET prefix NORMALIZE ${pfm_INCLUDE_DIR}/..)
  file(REAL_PATH ${prefix} prefix)
  cmake_path(GET library PARENT_PATH directory)
  file(REAL_PATH ${directory} directory)
  cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${prefix})
  if(NOT directory MATCHES "^lib")
    hwperf_reject_candidate(${result} ${library} "it does not belong to the header in ${pfm_INCLUDE_DIR}")
  endif()
endfunction()

# hwperf_find_checked_library(NAME HEADER): sets NAME_FOUND, NAME_INCLUDE_DIR, NAME_LIBRARY, and
# NAME_REJECTIONS to a description of each skipped file.
function(hwperf_find_checked_library name header)
  set_property(GLOBAL PROPERTY hwperf_rejections "")
  if(NOT CMAKE_CROSSCOMPILING)
    # scripts/setup installs here. CMAKE_PREFIX_PATH from the user takes precedence.
    cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH source_directory)
    list(APPEND CMAKE_PREFIX_PATH ${source_directory}/build/deps/native)
  endif()
  # A find command does not validate a path from the cache or the command line.
  foreach(pair "INCLUDE_DIR;header" "LIBRARY;library")
    list(POP_FRONT pair suffix kind)
    set(variable ${name}_${suffix})
    set(is_valid TRUE)
    if(EXISTS "${${variable}}")
      cmake_language(CALL hwperf_validate_${name}_${kind} is_valid ${${variable}})
    endif()
    if(NOT is_valid OR NOT EXISTS "${${variable}}")
      unset(${variable} CACHE)
    endif()
    if(kind STREQUAL "header")
      find_path(${variable} ${header} VALIDATOR hwperf_validate_${name}_header)
    else()
      find_library(${variable} ${name} VALIDATOR hwperf_validate_${name}_library)
    endif()
    if(NOT ${variable})
      break()
    endif()
  endforeach()
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    set(${name}_FOUND TRUE PARENT_SCOPE)
  else()
    set(${name}_FOUND FALSE PARENT_SCOPE)
  endif()
  get_property(rejections GLOBAL PROPERTY hwperf_rejections)
  list(REMOVE_DUPLICATES rejections)
  set(${name}_REJECTIONS ${rejections} PARENT_SCOPE)
endfunction()

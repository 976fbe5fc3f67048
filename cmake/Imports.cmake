# The functions of Dependencies.cmake. They collect what is missing, so that one error lists it all.
include(${CMAKE_CURRENT_LIST_DIR}/LibraryChecks.cmake)

# hwperf_add_missing(DESCRIPTION [DETAIL...])
function(hwperf_add_missing)
  list(JOIN ARGV "\n     " entry)
  set_property(GLOBAL APPEND_STRING PROPERTY hwperf_missing "\n - ${entry}")
endfunction()

function(hwperf_fail_if_missing)
  get_property(missing GLOBAL PROPERTY hwperf_missing)
  if(missing)
    message(FATAL_ERROR "These dependencies are missing or unusable:${missing}\n"
      "On Debian, scripts/setup installs them. docs/building.md lists them for other systems.")
  endif()
endfunction()

# hwperf_find_package(NAME [VERSION])
macro(hwperf_find_package name)
  find_package(${ARGV} QUIET)
  if(NOT ${name}_FOUND)
    string(JOIN ", at least version " description ${ARGV})
    hwperf_add_missing("${description}")
  endif()
endmacro()

# hwperf_find_program(VARIABLE NAME)
function(hwperf_find_program variable name)
  find_program(${variable} ${name} HINTS /usr/sbin)
  if(NOT ${variable})
    hwperf_add_missing("the program ${name}")
  endif()
endfunction()

# hwperf_import_package(NAME MODULE): defines dep::NAME from the pkg-config MODULE.
function(hwperf_import_package name module)
  if(PkgConfig_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(${name}_FOUND)
    add_library(dep::${name} ALIAS PkgConfig::${name})
  else()
    hwperf_add_missing("the pkg-config module ${module}")
  endif()
endfunction()

# hwperf_import_library(NAME HEADER DESCRIPTION [DEPENDENCY...]): defines dep::NAME for a library
# of LibraryChecks.cmake.
function(hwperf_import_library name header description)
  hwperf_find_checked_library(${name} ${header})
  if(NOT ${name}_FOUND)
    hwperf_add_missing("${description}" ${${name}_REJECTIONS})
    return()
  endif()
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR}
    INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

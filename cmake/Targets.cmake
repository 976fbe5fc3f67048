# Compiler options, and the function that declares the project's libraries.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The sources use no modules, and the scan for them would run the preprocessor once more.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Another compiler has other warnings, which must not stop a user's build.
set(hwperf_werror_flag "")
if(HWPERF_WERROR AND "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 14)\\.")
  set(hwperf_werror_flag -Werror)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers ${hwperf_werror_flag}
                    -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now,-z,noexecstack)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports overlaps that do not exist in std::string concatenation.
  add_compile_options(-Wno-restrict)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Later versions assume that a returned reference points into a temporary argument.
  add_compile_options(-Wno-dangling-reference)
endif()
if(HWPERF_SANITIZE)
  add_compile_options(-fsanitize=${HWPERF_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${HWPERF_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

# Headers that must exist before clang-tidy can read the sources.
add_custom_target(generated_headers)

if(HWPERF_COVERAGE)
  # It propagates to all targets that link a library of the project, and so not to the test loads.
  add_library(coverage_runtime STATIC cmake/coverage_exit.cpp)
  set_target_properties(coverage_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(coverage_runtime INTERFACE --coverage -fprofile-update=atomic)
  target_link_options(coverage_runtime INTERFACE --coverage LINKER:--wrap=_exit,--wrap=_Exit)
endif()

# hwperf_harden_target(TARGET): the options of Debian's hardening=+all. The test loads lack them,
# because they change instruction counts.
function(hwperf_harden_target target)
  # -fPIC, because the objects of core/ also go into the shared region library.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  file(STRINGS ${PROJECT_SOURCE_DIR}/cmake/hardening_flags.txt rows REGEX "^(all|${CMAKE_SYSTEM_PROCESSOR}) ")
  list(TRANSFORM rows REPLACE "^[^ ]+ +" "" OUTPUT_VARIABLE flags)
  # glibc fortifies only optimized code, and the sanitizers do not intercept the fortified functions.
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  if(HWPERF_SANITIZE OR NOT " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES " -O[1-3sg]")
    list(FILTER flags EXCLUDE REGEX _FORTIFY_SOURCE)
  endif()
  target_compile_options(${target} PRIVATE ${flags} -fno-semantic-interposition)
endfunction()

# hwperf_add_library(NAME SOURCES ... USES ...)
function(hwperf_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(${name} STATIC ${arg_SOURCES})
  hwperf_harden_target(${name})
  target_link_libraries(${name} PUBLIC ${arg_USES} $<TARGET_NAME_IF_EXISTS:coverage_runtime>)
endfunction()

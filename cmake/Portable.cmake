# The binary of the packages: a second link of hwperf_exporter's objects that needs only glibc 2.34
# and OpenSSL 3.0. deploy/packaging/make-packages installs the component `portable` over `exporter`.
if(NOT HWPERF_STATIC)
  message(FATAL_ERROR "HWPERF_PORTABLE=ON needs HWPERF_STATIC=ON and no HWPERF_SANITIZE")
endif()

# RHEL 9 has no ISA-L and another soname for libcrypt, and minimal systems have no libelf.
set(portable_libraries isal crypt ${elf_STATIC_LIBRARIES})
list(REMOVE_DUPLICATES portable_libraries)
list(REMOVE_ITEM portable_libraries pthread)
set(isal_directory ${PROJECT_SOURCE_DIR}/build/deps/portable-${CMAKE_SYSTEM_PROCESSOR}/lib)
set(portable_archives "")
foreach(library IN LISTS portable_libraries)
  find_library(${library}_archive lib${library}.a HINTS ${isal_directory} NO_CACHE REQUIRED)
  list(APPEND portable_archives ${${library}_archive})
  hwperf_record_library(lib${library} ${${library}_archive} unknown)
endforeach()
list(SORT hwperf_static_libraries)
list(JOIN hwperf_static_libraries "\n" static_library_lines)
file(CONFIGURE OUTPUT portable/static-libraries.txt CONTENT "@static_library_lines@\n")
configure_file(exporter/static_libraries.cpp.in portable/static_libraries.cpp)

add_executable(hwperf_exporter_portable EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:hwperf_exporter> ${PROJECT_BINARY_DIR}/portable/static_libraries.cpp
  cmake/glibc_compatibility.cpp cmake/libelf_compatibility.cpp)
hwperf_harden_target(hwperf_exporter_portable)
get_target_property(link_libraries hwperf_exporter LINK_LIBRARIES)
get_target_property(link_options hwperf_exporter LINK_OPTIONS)
# These archives come first, so --as-needed drops the shared libraries that the targets name.
target_link_libraries(hwperf_exporter_portable PRIVATE
  "$<LINK_LIBRARY:WHOLE_ARCHIVE,${portable_archives}>" ${link_libraries})
# --exclude-libs: the system's libraries and the vendors' must not bind to the copies in here.
set_target_properties(hwperf_exporter_portable PROPERTIES
  LINK_OPTIONS "${link_options};LINKER:--exclude-libs,ALL"
  CXX_VISIBILITY_PRESET hidden
  UNITY_BUILD OFF
  SKIP_BUILD_RPATH ON
  OUTPUT_NAME hwperf_exporter
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable)

install(TARGETS hwperf_exporter_portable COMPONENT portable EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_BINARY_DIR}/portable/static-libraries.txt
  DESTINATION ${doc_directory} COMPONENT portable EXCLUDE_FROM_ALL)

# The sysroot's glibc may be older than the cross compiler's, so the emulator runs this binary.
if(CMAKE_CROSSCOMPILING)
  hwperf_add_manual(hwperf_exporter_portable)
endif()

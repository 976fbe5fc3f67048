configure_file(version.h.in version.h)

# For `--version`, and as a file for the packages.
list(JOIN hwperf_static_libraries "\n" static_library_lines)
configure_file(static_libraries.cpp.in static_libraries.cpp)
# An archive of its own, so that cmake/Portable.cmake can link a longer list in its place.
hwperf_add_library(static_libraries SOURCES ${CMAKE_CURRENT_BINARY_DIR}/static_libraries.cpp)
set(hwperf_static_libraries_file ${PROJECT_BINARY_DIR}/static-libraries.txt)
file(CONFIGURE OUTPUT ${hwperf_static_libraries_file} CONTENT "@static_library_lines@\n")

add_subdirectory(commands)
add_subdirectory(commands/top)
add_subdirectory(config)
add_subdirectory(http)
add_subdirectory(scrape)
add_subdirectory(security)

hwperf_add_library(exporter
  SOURCES command_line.cpp help.cpp node_exporter_flags.cpp serve.cpp
  USES commands top_command http static_libraries)

add_executable(hwperf_exporter main.cpp)
hwperf_harden_target(hwperf_exporter)
target_link_libraries(hwperf_exporter PRIVATE exporter)
target_link_options(hwperf_exporter PRIVATE -pie)
set_target_properties(hwperf_exporter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(HWPERF_STATIC)
  add_subdirectory(pfm_relocation)
  target_link_libraries(hwperf_exporter PRIVATE pfm_relocation)
  target_link_options(hwperf_exporter PRIVATE -static-libstdc++ -static-libgcc)
endif()

install(TARGETS hwperf_exporter COMPONENT exporter)
install(FILES ${hwperf_static_libraries_file}
  DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/hwperf-exporter COMPONENT exporter)

# The files that `cmake --install` installs besides the binary.
option(HWPERF_PORTABLE "Define the portable binary and the components of scripts/package" OFF)

set(deploy_directory ${PROJECT_SOURCE_DIR}/deploy)
set(data_directory ${CMAKE_INSTALL_DATADIR}/hwperf-exporter)
set(doc_directory ${CMAKE_INSTALL_DATADIR}/doc/hwperf-exporter)

# hwperf_add_manual(EXECUTABLE_TARGET [ALL]): help2man runs the executable with --help.
function(hwperf_add_manual executable)
  string(JOIN " " command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${executable}>)
  add_custom_command(OUTPUT hwperf_exporter.1.gz
    COMMAND ${HELP2MAN} --no-info --help-option=--help-long --version-string=${PROJECT_VERSION}
            --include=${deploy_directory}/man/hwperf_exporter.h2m --output=hwperf_exporter.1 ${command}
    COMMAND gzip -9nf hwperf_exporter.1
    DEPENDS ${executable} ${deploy_directory}/man/hwperf_exporter.h2m
    VERBATIM)
  add_custom_target(manual ${ARGN} DEPENDS hwperf_exporter.1.gz)
  install(FILES ${PROJECT_BINARY_DIR}/hwperf_exporter.1.gz
    DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT exporter)
endfunction()

find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING AND NOT HWPERF_SANITIZE)
  hwperf_add_manual(hwperf_exporter ALL)
endif()

install(FILES ${deploy_directory}/systemd/hwperf-exporter.service
  DESTINATION lib/systemd/system COMPONENT exporter)
install(DIRECTORY ${deploy_directory}/systemd/drop-ins ${deploy_directory}/rules ${PROJECT_SOURCE_DIR}/dashboards
  DESTINATION ${data_directory} COMPONENT exporter PATTERN generator EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${doc_directory} COMPONENT exporter)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${doc_directory} COMPONENT exporter)

if(HWPERF_PORTABLE)
  include(${CMAKE_CURRENT_LIST_DIR}/Portable.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)
endif()

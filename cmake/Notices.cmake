# The licence notices of the third-party code inside the packages, and the documents of the region
# library's packages. The library's other install rules are in core/region.
set(library_doc_directory
  ${CMAKE_INSTALL_DATADIR}/doc/libhwperf-region${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(development_doc_directory ${CMAKE_INSTALL_DATADIR}/doc/libhwperf-region-dev)

# The Debian packages whose names do not follow from the names in static-libraries.txt.
set(abseil_package libabsl-dev)
set(libz_package zlib1g-dev)
set(nlohmann_json_package nlohmann-json3-dev)
set(utf8cpp_package libutfcpp-dev)

# hwperf_find_notice(VARIABLE LIBRARY): the copyright file of the source package that scripts/setup
# compiled, or else of the installed package.
function(hwperf_find_notice variable library)
  string(REGEX REPLACE "^(lib)?(.+)$" "lib\\2-dev" package ${library})
  if(DEFINED ${library}_package)
    set(package ${${library}_package})
  endif()
  file(GLOB notice ${PROJECT_SOURCE_DIR}/build/deps/src/${library}-*/debian/copyright)
  if(NOT notice)
    set(notice ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright)
  endif()
  if(NOT EXISTS ${notice})
    message(FATAL_ERROR "The licence notice of ${library} is missing: ${notice}")
  endif()
  file(REAL_PATH ${notice} ${variable})
  return(PROPAGATE ${variable})
endfunction()

list(TRANSFORM hwperf_static_libraries REPLACE " .*" "" OUTPUT_VARIABLE libraries)
# The GCC Runtime Library Exception requires no notice.
list(REMOVE_ITEM libraries libstdc++)
foreach(library IN LISTS libraries)
  hwperf_find_notice(notice ${library})
  install(FILES ${notice} RENAME ${library} DESTINATION ${doc_directory}/licenses
    COMPONENT portable EXCLUDE_FROM_ALL)
  if(library MATCHES "^(fmt|libpfm4|nlohmann_json|utf8cpp)$")
    install(FILES ${notice} RENAME ${library} DESTINATION ${library_doc_directory}/licenses
      COMPONENT library EXCLUDE_FROM_ALL)
  endif()
endforeach()

# The notices refer to these texts, which only Debian's derivatives have installed.
set(common_licenses Apache-2.0 BSD GPL-2 GPL-3 LGPL-2.1 LGPL-3)
list(TRANSFORM common_licenses PREPEND /usr/share/common-licenses/)
install(FILES ${common_licenses} DESTINATION ${doc_directory}/licenses/common-licenses
  COMPONENT portable EXCLUDE_FROM_ALL)
install(FILES ${deploy_directory}/packaging/licenses.txt RENAME README DESTINATION ${doc_directory}/licenses
  COMPONENT portable EXCLUDE_FROM_ALL)

foreach(component library development)
  install(FILES ${deploy_directory}/debian/library/copyright DESTINATION ${${component}_doc_directory}
    COMPONENT ${component} EXCLUDE_FROM_ALL)
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/docs/region.md DESTINATION ${development_doc_directory}
  COMPONENT development EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION ${development_doc_directory}
  COMPONENT development EXCLUDE_FROM_ALL)

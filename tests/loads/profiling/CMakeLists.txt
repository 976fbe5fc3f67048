foreach(name three_quarters one_quarter)
  add_library(${name} SHARED burn.cpp)
  target_compile_definitions(${name} PRIVATE BURN=burn_${name})
  target_compile_options(${name} PRIVATE -O2 -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  add_dependencies(loads ${name})
endforeach()

hwperf_add_load(two_libraries two_libraries.cpp)
target_link_libraries(two_libraries PRIVATE three_quarters ${CMAKE_DL_LIBS})
set_target_properties(two_libraries PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

# Sanitized like the library that it uses.
add_executable(region_probe region_probe.cpp)
target_link_libraries(region_probe PRIVATE hwperf::region)
add_dependencies(loads region_probe)

if(CMAKE_CROSSCOMPILING)
  hwperf_add_load(call_overhead ${PROJECT_SOURCE_DIR}/examples/call_overhead.cpp)
  target_link_libraries(call_overhead PRIVATE hwperf::region)
endif()

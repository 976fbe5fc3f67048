if(NOT HWPERF_SANITIZE)
  add_library(fake_many_cpus MODULE many_cpus.cpp)
  add_dependencies(loads fake_many_cpus)
endif()

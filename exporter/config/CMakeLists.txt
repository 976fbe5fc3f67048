hwperf_add_library(config
  SOURCES
    catalog.cpp
    config_file.cpp
    server_options.cpp
    yaml_file.cpp
  USES collectors dep::re2 dep::yaml)

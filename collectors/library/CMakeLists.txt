hwperf_add_collector(library
  SOURCES
    library.cpp
    top_series.cpp
  USES core_sampling)

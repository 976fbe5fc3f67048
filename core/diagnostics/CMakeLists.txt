hwperf_add_library(core_diagnostics SOURCES diagnostic.cpp USES core_base)

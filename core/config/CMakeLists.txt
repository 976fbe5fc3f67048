hwperf_add_library(core_config SOURCES selected_events.cpp settings.cpp USES core_events)

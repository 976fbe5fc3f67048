hwperf_add_library(core_base
  SOURCES
    files.cpp
    label_value.cpp
    log.cpp
    log_pipe.cpp
    log_writer.cpp
    table.cpp
    text.cpp
  USES fmt::fmt Threads::Threads)
if(HWPERF_STATIC)
  target_sources(core_base PRIVATE fmt_definitions.cpp)
endif()
# On their own, so that the linker takes them only where they are used.
set_source_files_properties(fmt_definitions.cpp log.cpp log_pipe.cpp log_writer.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(HWPERF_REGION_ONLY)
  return()
endif()

# On its own, so that the region library does not depend on RE2.
hwperf_add_library(core_regex SOURCES regex.cpp USES core_base dep::re2)

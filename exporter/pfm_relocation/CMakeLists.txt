# libpfm4's tables hold 58,000 pointers. In a PIE, the dynamic loader would relocate them at every
# start, which makes 1.5 MiB of private memory, although only vendors' event names need them. The
# exporter therefore links a copy of the archive that is relocated at the first pfm_initialize().
add_custom_command(
  OUTPUT libpfm.o pointer_offsets.h
  DEPENDS ${pfm_archive} merge_sections.ld defer_relocations.py
  COMMAND ${CMAKE_LINKER} -r -T ${CMAKE_CURRENT_SOURCE_DIR}/merge_sections.ld
          --whole-archive ${pfm_archive} -o merged.o
  COMMAND ${PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/defer_relocations.py merged.o libpfm.o pointer_offsets.h)
add_custom_target(pfm_pointer_offsets DEPENDS pointer_offsets.h)
add_dependencies(generated_headers pfm_pointer_offsets)

add_library(pfm_relocation OBJECT relocate_tables.cpp)
hwperf_harden_target(pfm_relocation)
add_dependencies(pfm_relocation pfm_pointer_offsets)
# Object files precede the libraries on the command line, so dep::pfm contributes nothing.
target_sources(pfm_relocation INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/libpfm.o)
target_link_options(pfm_relocation INTERFACE LINKER:--wrap=pfm_initialize)

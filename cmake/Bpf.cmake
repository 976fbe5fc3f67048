# hwperf_add_bpf_skeleton(TARGET DIRECTORY/NAME.bpf.c): compiles the source and embeds the object in
# NAME.skel.h. CO-RE relocations make one object valid for every kernel and both architectures.
function(hwperf_add_bpf_skeleton target source)
  cmake_path(GET source STEM name)
  cmake_path(ABSOLUTE_PATH source)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/skeleton)
  add_custom_command(
    OUTPUT ${directory}/${name}.skel.h
    DEPENDS ${source}
    DEPFILE ${directory}/${name}.d
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall ${hwperf_werror_flag} -I${PROJECT_SOURCE_DIR}
            -idirafter ${bpf_INCLUDEDIR} -idirafter ${bpf_INCLUDEDIR}/${CMAKE_LIBRARY_ARCHITECTURE}
            -MD -MF ${directory}/${name}.d -MT ${directory}/${name}.skel.h -c ${source} -o ${directory}/${name}.full.o
    COMMAND ${BPFTOOL} gen object ${directory}/${name}.o ${directory}/${name}.full.o
    COMMAND ${BPFTOOL} gen skeleton ${directory}/${name}.o name ${name}_bpf > ${directory}/${name}.skel.h)
  file(MAKE_DIRECTORY ${directory})
  add_custom_target(${name}_skeleton DEPENDS ${directory}/${name}.skel.h)
  add_dependencies(${target} ${name}_skeleton)
  add_dependencies(generated_headers ${name}_skeleton)
  target_include_directories(${target} SYSTEM PRIVATE ${directory})
  target_link_libraries(${target} PUBLIC dep::bpf)
endfunction()

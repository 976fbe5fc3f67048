add_library(failing_bpf MODULE failing_bpf.cpp)
# It is loaded before any sanitizer's runtime.
target_compile_options(failing_bpf PRIVATE -fno-sanitize=all)
target_link_options(failing_bpf PRIVATE -fno-sanitize=all)
add_dependencies(loads failing_bpf)

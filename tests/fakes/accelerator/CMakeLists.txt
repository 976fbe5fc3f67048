# Built as old/ and new/, under the vendors' own file names. Like those, they are not sanitized.
add_custom_target(accelerator_fakes)
add_library(fake_driver_state OBJECT driver_state.cpp)
set(fakes fake_driver_state)

function(hwperf_fake_library source file_name)
  foreach(age old new)
    set(target fake_${source}_${age})
    add_library(${target} MODULE ${source}.cpp)
    set_target_properties(${target} PROPERTIES
      PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name} LIBRARY_OUTPUT_DIRECTORY ${age})
    target_compile_definitions(${target} PRIVATE FAKE_IS_NEW=$<STREQUAL:${age},new>)
    target_link_libraries(${target} PRIVATE fake_driver_state)
    target_link_options(${target} PRIVATE -fno-sanitize=all)
    add_dependencies(accelerator_fakes ${target})
    list(APPEND fakes ${target})
  endforeach()
  set(fakes ${fakes} PARENT_SCOPE)
endfunction()

hwperf_fake_library(cndev libcndev.so)
hwperf_fake_library(nvml libnvidia-ml.so.1)

add_library(fake_cuda MODULE cuda.cpp)
set_target_properties(fake_cuda PROPERTIES
  PREFIX "" SUFFIX "" OUTPUT_NAME libcuda.so.1 LIBRARY_OUTPUT_DIRECTORY new)
target_link_options(fake_cuda PRIVATE -fno-sanitize=all)
add_dependencies(accelerator_fakes fake_cuda)
list(APPEND fakes fake_cuda)

set_target_properties(${fakes} PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
foreach(target IN LISTS fakes)
  target_compile_options(${target} PRIVATE -O1 -fno-sanitize=all -fvisibility-inlines-hidden)
endforeach()
add_dependencies(loads accelerator_fakes)

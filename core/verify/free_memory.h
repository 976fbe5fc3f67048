#pragma once

#include <cstddef>

namespace hwperf {

// The bytes that this process can allocate before it exhausts the node or a memory cgroup.
size_t read_free_memory();

}  // namespace hwperf

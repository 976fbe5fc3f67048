// Relocates libpfm4's tables on first use. CMakeLists.txt in this directory says why.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <mutex>
#include <span>

#include "exporter/pfm_relocation/pointer_offsets.h"

// NOLINTBEGIN(readability-identifier-naming): the linker defines these names.
extern "C" {
extern char __start_pfm_constants[], __stop_pfm_constants[], __start_pfm_variables[];
int __real_pfm_initialize();
}

namespace {

// Each listed word holds the distance from itself to its target.
void relocate_pointers(char* section, std::span<const uint32_t> offsets) {
  for (const uint32_t offset : offsets) {
    auto* word = reinterpret_cast<uintptr_t*>(section + offset);
    *word += reinterpret_cast<uintptr_t>(word);
  }
}

// As RELRO does. The first and the last page may be shared with other sections.
void protect_inner_pages(char* start, const char* end) {
  const auto page_size = static_cast<size_t>(::getpagesize());
  start += -reinterpret_cast<uintptr_t>(start) % page_size;
  if (start < end) ::mprotect(start, (end - start) / page_size * page_size, PROT_READ);
}

void relocate_tables() {
  relocate_pointers(__start_pfm_constants, pfm_constants_pointer_offsets);
  relocate_pointers(__start_pfm_variables, pfm_variables_pointer_offsets);
  protect_inner_pages(__start_pfm_constants, __stop_pfm_constants);
}

}  // namespace

// libpfm4 requires this call before any other.
extern "C" int __wrap_pfm_initialize() {
  static std::once_flag is_relocated;
  std::call_once(is_relocated, relocate_tables);
  return __real_pfm_initialize();
}
// NOLINTEND(readability-identifier-naming)

// The functions that the toolchain's headers and archives reference and glibc 2.34 lacks. Only the
// portable binary links them. deploy/packaging/check-portability names any that is missing here.
//
// Each has an assembler name, because glibc's headers declare and redirect the C names.

#include <dlfcn.h>
#include <link.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace hwperf::glibc {

// glibc 2.35. libgcc's unwinder calls it for each frame.
int find_object(void* address, dl_find_object* result) asm("_dl_find_object");

// glibc 2.36. std::random_device and libxcrypt call them.
void fill_random(void* buffer, size_t size) asm("arc4random_buf");
uint32_t get_random() asm("arc4random");

// glibc 2.38 redirects these to C23 variants, which differ only in accepting the prefix "0b".
#define HWPERF_FORWARD_C23(Result, name)                                                \
  Result call_##name(const char* text, char** end, int base) asm(#name);                \
  Result forward_##name(const char* text, char** end, int base) asm("__isoc23_" #name); \
  Result forward_##name(const char* text, char** end, int base) {                       \
    return call_##name(text, end, base);                                                \
  }
HWPERF_FORWARD_C23(int64_t, strtol)
HWPERF_FORWARD_C23(int64_t, strtoll)
HWPERF_FORWARD_C23(uint64_t, strtoul)
HWPERF_FORWARD_C23(uint64_t, strtoull)

int call_vsscanf(const char* text, const char* format, va_list arguments) asm("__isoc99_vsscanf");
int call_vfscanf(FILE* file, const char* format, va_list arguments) asm("__isoc99_vfscanf");
int forward_sscanf(const char* text, const char* format, ...) asm("__isoc23_sscanf");
int forward_fscanf(FILE* file, const char* format, ...) asm("__isoc23_fscanf");

namespace {

struct ObjectQuery {
  uintptr_t address;
  dl_find_object* result;
};

// A dl_iterate_phdr callback. Returns 1, and fills the result, if `object` maps the address.
int match_object(dl_phdr_info* object, size_t /*size*/, void* context) {
  const auto& query = *static_cast<ObjectQuery*>(context);
  uintptr_t start = UINTPTR_MAX;
  uintptr_t end = 0;
  uintptr_t eh_frame = 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const uintptr_t address = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) eh_frame = address;
    if (segment.p_type != PT_LOAD) continue;
    start = std::min(start, address);
    end = std::max(end, address + segment.p_memsz);
  }
  if (query.address < start || query.address >= end) return 0;
  *query.result = {};
  // NOLINTBEGIN(performance-no-int-to-ptr): program headers hold addresses as integers.
  query.result->dlfo_map_start = reinterpret_cast<void*>(start);
  query.result->dlfo_map_end = reinterpret_cast<void*>(end);
  query.result->dlfo_eh_frame = reinterpret_cast<void*>(eh_frame);
  // NOLINTEND(performance-no-int-to-ptr)
  return 1;
}

}  // namespace

int find_object(void* address, dl_find_object* result) {
  ObjectQuery query{reinterpret_cast<uintptr_t>(address), result};
  return ::dl_iterate_phdr(match_object, &query) == 1 ? 0 : -1;
}

void fill_random(void* buffer, size_t size) {
  for (std::span rest(static_cast<std::byte*>(buffer), size); !rest.empty();) {
    const ssize_t byte_count = ::getrandom(rest.data(), rest.size(), 0);
    // The interface cannot report a failure, so glibc aborts too.
    if (byte_count < 0 && errno != EINTR) std::abort();
    if (byte_count > 0) rest = rest.subspan(static_cast<size_t>(byte_count));
  }
}

uint32_t get_random() {
  uint32_t value = 0;
  fill_random(&value, sizeof value);
  return value;
}

int forward_sscanf(const char* text, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int item_count = call_vsscanf(text, format, arguments);
  va_end(arguments);
  return item_count;
}

int forward_fscanf(FILE* file, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int item_count = call_vfscanf(file, format, arguments);
  va_end(arguments);
  return item_count;
}

}  // namespace hwperf::glibc

#include "collectors/accelerator/backends/vendor_library.h"

#include <dlfcn.h>
#include <link.h>

#include "collectors/accelerator/backends/backend.h"

namespace hwperf::accelerator {

VendorLibrary::VendorLibrary(const std::string& configured_path, const std::string& name,
                             std::vector<std::string> directories, const Option& option) {
  std::vector<std::string> candidates = {configured_path.empty() ? name : configured_path};
  if (configured_path.empty()) {
    for (std::string& path : directories) {
      if (path_exists(path.append("/").append(name))) candidates.push_back(std::move(path));
    }
  }
  std::string failure;
  for (const std::string& candidate : candidates) {
    handle_ = ::dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) {
      const link_map* link_map_entry = nullptr;
      ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&link_map_entry));
      path_ = link_map_entry->l_name;
      return;
    }
    failure = ::dlerror();
  }
  throw BackendError(
      {failure,
       fmt::format("Install the driver's {} or mount it into the container; --{} gives its path.",
                   name, option.name)});
}

void* VendorLibrary::find_symbol(const char* symbol) const { return ::dlsym(handle_, symbol); }

std::string format_result(int result, const Function<const char*(int)>& error_string) {
  const char* text = result == kNoSuchFunction ? "no such function" : error_string(result);
  return text != nullptr ? text : fmt::format("error {}", result);
}

std::string format_pci_address(uint32_t domain, uint32_t bus, uint32_t device, uint32_t function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

}  // namespace hwperf::accelerator

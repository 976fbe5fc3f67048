#pragma once

namespace hwperf {

// A line of "NAME VERSION" for each third-party library inside the executable.
extern const char* const kStaticLibraries;

}  // namespace hwperf

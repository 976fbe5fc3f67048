// For a library in LD_PRELOAD that defines syscall().
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdarg>

using SyscallArguments = std::array<long, 6>;

inline SyscallArguments read_syscall_arguments(va_list list) {
  SyscallArguments arguments;
  for (long& argument : arguments) argument = va_arg(list, long);
  return arguments;
}

inline long call_real_syscall(long number, const SyscallArguments& arguments) {
  static const auto real = reinterpret_cast<long (*)(long, ...)>(::dlsym(RTLD_NEXT, "syscall"));
  return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
              arguments[5]);
}

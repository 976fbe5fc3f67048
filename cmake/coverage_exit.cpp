// The exporter and unit_tests end in _exit() or _Exit(), which skip the exit handler that writes
// the .gcda files. The coverage build links with --wrap for both, to write the files first.
extern "C" {

void __gcov_dump();
[[noreturn]] void __real__exit(int status);

[[noreturn]] void __wrap__exit(int status) {
  __gcov_dump();
  __real__exit(status);
}

[[noreturn]] void __wrap__Exit(int status) { __wrap__exit(status); }
}

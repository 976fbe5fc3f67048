"""Each build has its own sanitizer and no other, so that its suite cannot pass without one."""

import os

from support.exporter import BUILD, run_binary


def run_with_options(**options):
    return run_binary("--version", env={**os.environ, **options}).stderr


def test_the_build_has_the_sanitizer_of_its_name():
    output = run_with_options(ASAN_OPTIONS="help=1", TSAN_OPTIONS="help=1")
    assert ("flags for AddressSanitizer" in output) == (BUILD.name == "asan")
    assert ("flags for ThreadSanitizer" in output) == (BUILD.name == "tsan")


def test_the_asan_build_checks_for_leaks_although_it_skips_the_exit_handlers():
    output = run_with_options(LSAN_OPTIONS="log_threads=1")
    assert ("Processing thread" in output) == (BUILD.name == "asan")

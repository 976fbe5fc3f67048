"""The region library builds without the exporter's dependencies.

The build is configured and preprocessed, not compiled: it has the sources of the full build.
"""

import json
import os
import re
import shlex
import subprocess

import pytest

from support.exporter import ROOT

pytestmark = pytest.mark.release_only
TOOLCHAIN_PACKAGES = r"libc6-dev|linux-libc-dev|lib(gcc|stdc\+\+)-\d+-dev"


def run_command(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def read_package_list(name):
    return set(re.sub("#.*", "", (ROOT / f"scripts/packages/{name}.txt").read_text()).split())


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    directory = tmp_path_factory.mktemp("region_build")
    run_command("cmake", "-S", ROOT, "--preset", "region", "-B", directory)
    return directory


def test_cmake_searches_only_for_the_librarys_dependencies(build):
    cache = (build / "CMakeCache.txt").read_text()
    searches = re.findall(r"^(?!CMAKE_)([\w-]+):(?:FILE)?PATH=", cache, re.MULTILINE)
    assert set(searches) == {
        "PKG_CONFIG_EXECUTABLE",
        "fmt_DIR",
        "nlohmann_json_DIR",
        "pfm_INCLUDE_DIR",
        "pfm_LIBRARY",
        "utf8cpp_DIR",
    }


def test_the_sources_include_only_the_librarys_dependencies(build):
    headers = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        rule = run_command(*shlex.split(entry["command"]), "-M", "-MF", "-", cwd=build)
        headers.update(os.path.realpath(word) for word in rule.split() if word.startswith("/"))
    assert not [header for header in headers if "civetweb" in header]
    owners = run_command("dpkg", "-S", *(path for path in headers if path.startswith("/usr/")))
    packages = {line.split(":")[0] for line in owners.splitlines()}
    libraries = {package for package in packages if not re.fullmatch(TOOLCHAIN_PACKAGES, package)}
    assert "libfmt-dev" in libraries
    assert libraries <= read_package_list("region") <= read_package_list("build")


def test_only_libpfm4_and_fmt_are_linked(build):
    link_command = run_command("ninja", "-C", build, "-t", "commands", "hwperf_region")
    libraries = re.findall(r"(?:/lib| -l)([\w+-]+)(?:\.a|\.so|\s)", link_command)
    assert {name for name in libraries if not name.startswith(("core_", "hwperf_"))} == {
        "fmt",
        "pfm",
    }

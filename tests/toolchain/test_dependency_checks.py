"""What CMake and scripts/setup say about dependencies that are missing, broken or replaced."""

import os
import shutil
import subprocess

import pytest

from support.exporter import ROOT

WORKING_CIVETWEB = ["mg_start2", "mg_base64_decode"]
PINNED_VERSION = "1.16+dfsg-2+deb13u1"


def run_command(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def install_libraries(prefix, version="1.16", strings=WORKING_CIVETWEB, pmu="AMD64_FAM1AH_ZEN5"):
    write_file(prefix / "include/civetweb.h", f'#define CIVETWEB_VERSION "{version}"\n')
    write_file(prefix / "lib/libcivetweb.so", "\0".join(["\x7fELF", *strings, ""]))
    write_file(prefix / "include/perfmon/pfmlib.h", f"\tPFM_PMU_{pmu},\n")
    write_file(prefix / "lib/libpfm.so", "")


class CrossBuild:
    """Configures the project against a root that has only what a test installs in it."""

    def __init__(self, directory):
        self.root, self.build = directory / "root", directory / "build"

    def configure(self, *options):
        """Returns CMake's error: the root always lacks the other dependencies."""
        result = run_command(
            *("cmake", "-S", ROOT, "-B", self.build, "-G", "Ninja", *options),
            "-DCMAKE_SYSTEM_NAME=Linux",
            f"-DCMAKE_FIND_ROOT_PATH={self.root}",
            *(
                f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY"
                for kind in ("INCLUDE", "LIBRARY", "PACKAGE")
            ),
            env=os.environ | {"PKG_CONFIG_LIBDIR": str(self.root)},
        )
        assert result.returncode != 0
        return result.stderr


@pytest.fixture(scope="module")
def shared_cross_build(tmp_path_factory):
    return CrossBuild(tmp_path_factory.mktemp("cross"))


@pytest.fixture
def cross_build(shared_cross_build):
    """The tests share the CMake cache, so each also checks that a stale path is not reused."""
    shutil.rmtree(shared_cross_build.root, ignore_errors=True)
    return shared_cross_build


def test_one_error_lists_everything_that_is_missing(cross_build):
    error = cross_build.configure()
    assert error.count("CMake Error") == 1
    for name in ("fmt", "libpfm4", "libbpf", "yaml-cpp", "CivetWeb", "protozero"):
        assert name in error


def test_working_libraries_are_accepted(cross_build):
    install_libraries(cross_build.root / "usr")
    error = cross_build.configure()
    assert "CivetWeb" not in error and "libpfm4" not in error


@pytest.mark.parametrize(
    "defect, name, expected_rejection",
    [
        ({"version": "1.15"}, "CivetWeb", "civetweb.h is rejected: its version is 1.15"),
        ({"strings": ["mg_start2"]}, "CivetWeb", "so is rejected: it lacks mg_base64_decode"),
        ({"pmu": "AMD64_FAM19H_ZEN4"}, "libpfm4", "pfmlib.h is rejected: it has no event table"),
    ],
)
def test_a_broken_library_is_rejected_by_name(cross_build, defect, name, expected_rejection):
    install_libraries(cross_build.root / "usr", **defect)
    error = cross_build.configure()
    assert f"- {name}" in error and expected_rejection in error


def test_a_broken_library_does_not_hide_a_working_one(cross_build):
    install_libraries(cross_build.root / "usr/local", "1.15", [], "AMD64_FAM19H_ZEN4")
    install_libraries(cross_build.root / "usr")
    error = cross_build.configure()
    assert "CivetWeb" not in error and "libpfm4" not in error
    assert (
        f"={cross_build.root}/usr/lib/libpfm.so\n"
        in (cross_build.build / "CMakeCache.txt").read_text()
    )


def test_a_library_on_the_command_line_is_checked(cross_build):
    install_libraries(cross_build.root / "usr", strings=[])
    install_libraries(cross_build.root / "opt", strings=["mg_start2"])
    library = cross_build.root / "opt/lib/libcivetweb.so"
    assert f"{library} is rejected" in cross_build.configure(f"-Dcivetweb_LIBRARY={library}")


@pytest.mark.parametrize(
    "mirror_version, expected_status, expected_message",
    [
        (PINNED_VERSION, 0, ""),
        ("1.16+dfsg-2+deb13u10", 0, "Debian's update of the pinned"),
        ("1.16+dfsg-2", 1, "lacks the fixes of the pinned"),
        ("1.17+dfsg-1", 1, "scripts/packages/sources.txt pins"),
        ("", 1, "has civetweb in no version"),
    ],
)
def test_only_an_update_of_a_pinned_source_is_accepted(
    mirror_version, expected_status, expected_message
):
    script = '. scripts/lib/common.sh; . scripts/lib/libraries.sh; check_source_version "$@"'
    result = run_command(
        "bash", "-c", script, "-", "civetweb", PINNED_VERSION, mirror_version, cwd=ROOT
    )
    assert result.returncode == expected_status
    assert expected_message in result.stderr and bool(result.stderr) == bool(expected_message)


@pytest.fixture
def run_setup_without_apt(tmp_path):
    """Runs scripts/setup in a copy of the scripts, with all programs but apt-get and some more."""
    checkout, programs = tmp_path / "checkout", tmp_path / "bin"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    for name in ("CMakeLists.txt", "cmake", "core"):
        (checkout / name).symlink_to(ROOT / name)
    programs.mkdir()

    def run_setup(package_set, *hidden_programs):
        for name in set(os.listdir("/usr/bin")) - {"apt-get", *hidden_programs}:
            (programs / name).symlink_to(f"/usr/bin/{name}")
        environment = {"PATH": str(programs), "CMAKE_PREFIX_PATH": str(ROOT / "build/deps/native")}
        return run_command(checkout / "scripts/setup", package_set, env=environment)

    return run_setup


def test_without_apt_setup_succeeds_if_nothing_is_missing(run_setup_without_apt):
    result = run_setup_without_apt("region")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_without_apt_setup_names_what_is_missing(run_setup_without_apt):
    result = run_setup_without_apt("test", "ninja", "tmux")
    assert result.returncode == 1
    for text in ("missing: ninja", "missing: tmux", "this system has no apt"):
        assert text in result.stderr

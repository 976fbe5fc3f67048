"""Makes the packages of a build, and roots to run them in."""

import re
import shutil

from support.deployment.tools import DEPS, check_output
from support.exporter import ROOT

GLIBC_ROOTS = DEPS / "glibc-2.34"


def make_packages(build_directory, output_directory):
    """Returns the exporter's .deb. The other packages are beside it."""
    check_output(ROOT / "deploy/packaging/make-packages", build_directory, output_directory)
    return find_file(output_directory, "hwperf-exporter_*.deb")


def find_file(directory, pattern):
    (path,) = directory.glob(pattern)
    return path


def make_glibc_root(directory, tarball, machine, openssl_root):
    """A root with `tarball` in /opt, glibc 2.34, and the OpenSSL of `openssl_root`."""
    shutil.copytree(GLIBC_ROOTS / f"{machine}-conda-linux-gnu/sysroot/lib64", directory / "lib64")
    (directory / "lib").symlink_to("lib64")
    for name in ("libssl.so.3", "libcrypto.so.3"):
        shutil.copy(openssl_root / f"usr/lib/{machine}-linux-gnu" / name, directory / "lib64")
    for name in ("opt", "proc", "sys", "dev"):
        (directory / name).mkdir()
    check_output("tar", "-xf", tarball, "-C", directory / "opt", "--strip-components=1")
    return directory


def get_chroot_prefix(directory):
    """A command prefix that enters `directory`, with the host's /proc, /sys and /dev."""
    enter = 'for d in proc sys dev; do mount --rbind /$d "$0/$d"; done; exec chroot "$0" "$@"'
    return ["unshare", "--mount", "sh", "-ec", enter, directory]


def read_documented_commands(heading):
    """The first shell block under `heading` in docs/installing.md, to be run as root."""
    text = (ROOT / "docs/installing.md").read_text()
    return re.search(rf"(?s)\n## {heading}\n.*?```sh\n(.*?)```", text)[1].replace("sudo ", "")

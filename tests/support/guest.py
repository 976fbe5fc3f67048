"""Boots an Arm guest, whose emulated PMU really counts instructions and cycles."""

import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.exporter import ROOT

SYSROOT = ROOT / "build/deps/sysroot"
CROSS_BUILD = ROOT / "build/aarch64"
# Debian's, as scripts/setup names them. The real-time one preempts tasks inside system calls.
KERNELS = ("5.10", "6.1", "6.1-rt", "6.12")
# Page table isolation, the crypto self-tests and memory hardening take a third of a short run.
BOOT_OPTIONS = (
    "console=ttyAMA0 quiet loglevel=1 panic=-1 "
    "nokaslr mitigations=off cryptomgr.notests rodata=off init_on_alloc=0 audit=0"
)


@functools.cache
def find_shared_libraries(program):
    listing = subprocess.check_output(["aarch64-linux-gnu-readelf", "-d", program], text=True)
    libraries = set()
    for name in re.findall(r"NEEDED.*\[(.*)\]", listing):
        library = next(SYSROOT.glob(f"lib/aarch64-linux-gnu/{name}"), None)
        library = library or next(SYSROOT.glob(f"usr/lib/aarch64-linux-gnu/{name}"), None)
        if library:
            libraries |= {library} | find_shared_libraries(library)
    return libraries


def run_in_guest(kernel, script, programs=(), cpus=1, shift=0, pmu=True, boot_options=""):
    """Runs a shell script as root and returns its output by `section` (see tests/guest/init).

    /bin holds busybox, hwperf_exporter, load and `programs`, which are relative to the cross build.
    Counts are exact only with one CPU. Each instruction takes 2**shift cycles.
    `kernel` is one of KERNELS.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        image = Path(temporary_directory, "image")
        for directory in ("bin", "lib", "proc", "sys", "dev", "tmp"):
            (image / directory).mkdir(parents=True)
        shutil.copy(SYSROOT / "bin/busybox", image / "bin")
        shutil.copy(ROOT / "tests/guest/init", image)
        (image / "test.sh").write_text(script)
        for program in ("hwperf_exporter", "tests/loads/load", *programs):
            shutil.copy(CROSS_BUILD / program, image / ("lib" if ".so" in program else "bin"))
            for library in find_shared_libraries(CROSS_BUILD / program):
                shutil.copy(library, image / "lib")
        subprocess.run(
            "find . | cpio -o -H newc --quiet >../initrd", shell=True, cwd=image, check=True
        )
        machine = (
            f"-accel tcg -M virt,gic-version=3 -cpu neoverse-n1,pmu={'on' if pmu else 'off'} "
            f"-smp {cpus} -m 512 -icount shift={shift},sleep=off -nodefaults -nic none "
            "-display none -serial stdio -no-reboot -initrd initrd"
        )
        console = subprocess.run(
            ["qemu-system-aarch64", *machine.split()]
            + ["-kernel", ROOT / f"build/deps/guest-kernel-{kernel}"]
            + ["-append", f"{BOOT_OPTIONS} {boot_options}"],
            cwd=temporary_directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        ).stdout
    # QEMU's exit status is not the script's.
    assert "=== exit 0\n" in console, console[-6000:]
    sections = re.split(r"^=== (.*)\n", console, flags=re.MULTILINE)
    return dict(zip(sections[1::2], sections[2::2]))

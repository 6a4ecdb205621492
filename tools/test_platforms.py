"""Run the cases and the run time's tests on other Pythons, on AArch64 and on Windows.

It needs Debian on x86-64, and micromamba. It installs the rest: emulators with apt, each
platform's Python from conda-forge, and that Python's packages with pip.

examples:
  python tools/test_platforms.py
  python tools/test_platforms.py windows aarch64
  python tools/test_platforms.py windows -- tests/pydsl/library -k complex
"""

import argparse
import contextlib
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIREMENTS = [*PROJECT["dependencies"], "pytest", "hypothesis", "filecheck", "threadpoolctl"]
JOB_LIMIT_S = 20 * 60
ATTEMPTS = 3

CASES = "tests/test_cases.py::test_does_what_python_does"
RUN_TIME = "tests/pydsl/runtime"
DISPATCH = "tests/pydsl/dispatch"
C_CALLS = "tests/pydsl/library/foreign/test_ctypes.py"
CONTAINERS = "tests/pydsl/datatypes/test_boundary.py"


@dataclass(frozen=True)
class Platform:
    """A Python that runs on this machine as it is."""

    folder: Path
    specs: str
    """What to take from conda-forge."""
    selections: tuple[str, ...]
    """The arguments of each run of pytest."""

    debian = ""
    conda_platform = "linux-64"

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def pip(self) -> list:
        return [self.python, "-m", "pip", "install"]

    def prepare(self) -> None:
        stamp, wanted = self.folder / "installed", f"{self.specs} {REQUIREMENTS}"
        if stamp.exists() and stamp.read_text() == wanted:
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        where = ["--prefix", self.folder, "--platform", self.conda_platform]
        channel = ["--override-channels", "--channel", "conda-forge"]
        download("micromamba", "create", "--yes", *where, *channel, *self.specs.split())
        download(*self.pip(), "--only-binary", ":all:", "--no-compile", *REQUIREMENTS)
        stamp.write_text(wanted)

    @contextlib.contextmanager
    def running(self):
        yield

    def commands(self, selections):
        return [[self.python, "-m", "pytest", *shlex.split(text)] for text in selections]


class Emulated(Platform):
    """A Python that cannot run here by itself, and whose packages this one's pip installs."""

    version = "3.12"
    wheels = ""
    packages = ""

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "emulated-python"

    def pip(self) -> list:
        tags = [f"--platform={tag}" for tag in self.wheels.split()]
        where = [f"--python-version={self.version}", "--target", self.folder / self.packages]
        return [sys.executable, "-m", "pip", "install", *tags, *where]


class AArch64(Emulated):
    debian = "qemu-user libc6-arm64-cross libstdc++6-arm64-cross"
    conda_platform = "linux-aarch64"
    wheels = "manylinux_2_28_aarch64 manylinux2014_aarch64"
    packages = f"lib/python{Emulated.version}/site-packages"

    @contextlib.contextmanager
    def running(self):
        # With `-0` the script is `sys.executable`, so that tests can start processes.
        qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a72"]
        real = self.folder / "bin" / f"python{self.version}"
        # With GLib's own allocator, qemu can deadlock when a process with threads starts another.
        write_script(
            self.python, "exec", "env", "G_SLICE=always-malloc", *qemu, "-0", self.python, real
        )
        yield


class Windows(Emulated):
    debian = "wine wine64 libz-mingw-w64 gcc-mingw-w64-x86-64-win32"
    conda_platform = "win-64"
    wheels = "win_amd64"
    packages = "Lib/site-packages"

    @property
    def wine(self) -> Path:
        return self.folder / "bin" / "wine"

    def pip(self) -> list:
        # pip reads the markers of requirements as for this system.
        return [*super().pip(), "colorama"]

    @contextlib.contextmanager
    def running(self):
        # Wine 8 ends a process that calls `CopyFile2` or WMI. Python does without both.
        # The second line is the checkout, with the drive that `PYTHONPATH` lacks.
        (self.folder / self.packages / "wine.pth").write_text(
            f"import _winapi; del _winapi.CopyFile2\nZ:{ROOT}\n"
        )
        # Microsoft's own C library comes with Python. Nothing may open a window and wait.
        libraries = "ucrtbase=n,b;wbemprox,mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d"
        prefix = self.folder / "prefix"
        # The tests' Linux programs are out of reach there, which under `CI` would be a failure.
        env = ["env", "-u", "CI", "-u", "DISPLAY", f"WINEPREFIX={prefix}", "WINEDEBUG=-all"]
        write_script(self.wine, "exec", *env, f"WINEDLLOVERRIDES={libraries}", "wine")
        write_script(self.python, "exec", self.wine, self.folder / "python.exe")
        # micromamba has made this beside `Lib`, which on Windows is the same name.
        shutil.rmtree(self.folder / "lib", ignore_errors=True)
        prefix.mkdir(exist_ok=True)
        # Started now, Wine's services do not inherit a test's pipes and hold them open.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        try:
            subprocess.run([*env, "wineserver", f"-p{JOB_LIMIT_S}"], check=False, **quiet)
            subprocess.run([self.wine, "wineboot"], check=True, timeout=JOB_LIMIT_S, **quiet)
            if not (zlib := prefix / "drive_c/windows/system32/zlib1.dll").exists():
                shutil.copy("/usr/x86_64-w64-mingw32/lib/zlib1.dll", zlib)
            yield
        finally:
            subprocess.run([*env, "wineserver", "-k"], check=False, **quiet)

    def commands(self, selections):
        commands = super().commands(selections)
        if selections is self.selections:
            # These run here, and give Wine only what they have built.
            test = [sys.executable, "-m", "pytest", "tests/platforms/test_windows_export.py"]
            commands.append(["env", f"PYDSL_TEST_WINE={self.wine}", *test])
        return commands


def platforms(folder: Path) -> list[Platform]:
    """The slowest comes first."""
    interpreter = (f"{CASES} {RUN_TIME} {DISPATCH} {C_CALLS} {CONTAINERS} tests/platforms",)
    numbers = "tests/pydsl/library/test_math.py tests/pydsl/library/test_ufuncs.py"
    # Emulated, Python takes ten times as long. So it runs a sample.
    native_code = [
        f"{RUN_TIME}/test_{name}.py"
        for name in ("errors", "float16", "ownership", "processes", "threads")
    ]
    # qemu 7 fails when a forked process starts a thread.
    on_arm = (f"{' '.join(native_code)} -k 'not forks'", f"{CASES} --one-in 2")
    on_windows = (
        f"{CASES} {numbers} tests/platforms/test_windows.py",
        f"{RUN_TIME} {DISPATCH} {C_CALLS} {CONTAINERS}",
    )
    return [
        AArch64(folder / "aarch64", f"python={AArch64.version}", on_arm),
        Windows(folder / "windows", f"python={Windows.version}", on_windows),
        Platform(folder / "newest", "python=3.15 python_abi=*=*_cp315 pip", interpreter),
        Platform(folder / "free-threaded", "python=3.14 python-freethreading pip", interpreter),
    ]


def write_script(path: Path, *command) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\n{shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


def download(*command) -> None:
    """Run a command that needs the network, which may fail for a moment."""
    for attempt in range(ATTEMPTS):
        time.sleep(10 * attempt)
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if not done.returncode:
            return
    sys.exit(f"{done.stdout}{done.stderr}\nfailed: {shlex.join(map(str, command))}")


def install_debian(packages: list[str]) -> None:
    def is_installed(package):
        query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
        return subprocess.run(query, capture_output=True).stdout.startswith(b"installed")

    if missing := [package for package in packages if not is_installed(package)]:
        print("installing", *missing, flush=True)
        apt = [*["sudo"] * bool(os.geteuid()), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        download(*apt, "update")
        download(*apt, "install", "--yes", "--no-install-recommends", *missing)


def run_tests(name: str, command: list) -> bool:
    """Run pytest, and show its summary, or all of its output if it fails."""
    variables = {**os.environ, "PYTHONPATH": str(ROOT)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.monotonic()
    process = subprocess.Popen(
        [*command, "-q", "--tb=short", "-p", "no:cacheprovider"],
        cwd=ROOT,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        process_group=0,
    )
    try:
        output = process.communicate(timeout=JOB_LIMIT_S)[0].strip()
    except subprocess.TimeoutExpired as error:
        os.killpg(process.pid, signal.SIGKILL)
        output = f"{(error.output or b'').decode(errors='replace')}\nit did not end"
    has_passed = process.wait() == 0
    shown = (
        output.rpartition("\n")[2]
        if has_passed
        else f"FAILED {shlex.join(map(str, command))}\n{output}"
    )
    print(f"{name} ({time.monotonic() - start:.0f} s): {shown}", flush=True)
    return has_passed


def main() -> int:
    own, _, selection = shlex.join(["", *sys.argv[1:]]).partition(" -- ")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="PLATFORM", help="default: all of them")
    parser.add_argument("--folder", type=Path, default=Path(sys.prefix, "platforms"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args(shlex.split(own)[1:])
    known = {each.folder.name: each for each in platforms(options.folder.resolve())}
    if unknown := set(options.names) - known.keys():
        parser.error(f"there is no platform {min(unknown)}: choose from {', '.join(known)}")
    if platform.machine() != "x86_64" or not shutil.which("apt-get"):
        parser.error("this needs Debian on x86-64")
    if not shutil.which("micromamba"):
        parser.error(
            "this needs `micromamba` on the PATH, to install Pythons from conda-forge. "
            "It is a single program: see the installation guide of the Mamba project"
        )
    chosen = [known[name] for name in options.names or known]
    install_debian([package for each in chosen for package in each.debian.split()])
    with contextlib.ExitStack() as stack:
        jobs = []
        for each in chosen:
            print("preparing", each.folder.name, flush=True)
            each.prepare()
            stack.enter_context(each.running())
            commands = each.commands([selection] if selection else each.selections)
            jobs += [(each.folder.name, command) for command in commands]
        with ThreadPoolExecutor(options.jobs) as executor:
            return int(not all([*executor.map(lambda job: run_tests(*job), jobs)]))


if __name__ == "__main__":
    sys.exit(main())

"""Which system this is. Programs run only on Linux with glibc; any other system is a runner's client."""

import platform
import shlex
import subprocess

from memclinic.errors import UnusableInput

ELSEWHERE = "a Linux virtual machine or container, Binder or Colab"


def is_windows() -> bool:
    return platform.system() == "Windows"


def obstacle() -> tuple[str, str] | None:
    """What this system is and what to use in its place, or None if programs can run on it."""
    system = platform.system()
    if is_windows():
        return "Windows", "WSL2: run `wsl --install`, and install the course inside it"
    if system != "Linux":
        return "macOS" if system == "Darwin" else system, ELSEWHERE
    if platform.release().endswith("-Microsoft"):  # WSL2's kernels end in -WSL2
        return "WSL1", "WSL2: in Windows, run `wsl --set-version YOUR-DISTRIBUTION 2`"
    if platform.libc_ver()[0] != "glibc":
        return "a Linux with another C library", "Debian, Ubuntu, Fedora or the like"
    return None


def require_supported(what: str = "This") -> None:
    if found := obstacle():
        system, remedy = found
        raise UnusableInput(f"{what} needs Linux with glibc, and this is {system}. Use {remedy}.")


def quoted(word: object) -> str:
    """As it must be typed in this system's terminal."""
    return subprocess.list2cmdline([str(word)]) if is_windows() else shlex.quote(str(word))

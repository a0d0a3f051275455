"""Refuses, in a sentence, a system on which the runner and its guard cannot work."""

import platform

from memclinic.errors import UnusableInput

ELSEWHERE = "a Linux virtual machine or container, Binder or Colab"


def require_supported() -> None:
    system = platform.system()
    if system == "Windows":
        found, remedy = "Windows", "WSL2: run `wsl --install`, and install the course inside it"
    elif system != "Linux":
        found, remedy = "macOS" if system == "Darwin" else system, ELSEWHERE
    elif platform.release().endswith("-Microsoft"):  # WSL2's kernels end in -WSL2
        found, remedy = "WSL1", "WSL2: in Windows, run `wsl --set-version YOUR-DISTRIBUTION 2`"
    elif platform.libc_ver()[0] != "glibc":
        found, remedy = "a Linux with another C library", "Debian, Ubuntu, Fedora or the like"
    else:
        return
    raise UnusableInput(f"The course needs Linux with glibc, and this is {found}. Use {remedy}.")

"""`python -m memclinic.hosted`: adds what the lessons need to a hosted notebook, and replaces nothing.

The kernel is already running on the host's packages, so pip is held to their versions. This runs
before our dependencies are installed, and so imports none of them.
"""

import re
import subprocess
import sys
import tempfile
from importlib import metadata
from importlib.util import find_spec

from memclinic.running import toolchain

# They serve, grade and write notebooks, and would replace the host's own IPython and notebook server.
NOT_FOR_LESSONS = {"jupyterlab", "jupytext", "nbgrader"}


def wanted(cuda: str | None, has_gpu: bool) -> list[list[str]]:
    """Requirements in groups, so that one that cannot be met costs only its own lessons.

    `cuda` is the version that the installed PyTorch was built for, such as 12.8.
    """
    left_out = NOT_FOR_LESSONS | ({"opencv-python-headless"} if find_spec("cv2") else set())
    required = [line for line in metadata.requires("memclinic") or [] if "extra ==" not in line]
    lessons = [line for line in required if re.split(r"[^\w-]", line)[0] not in left_out]
    major = (cuda or "13").partition(".")[0]
    release = f"=={cuda or major}.*"  # headers of different releases do not mix
    if major == "12":
        parts = [
            f"nvidia-cuda-{part}-cu12{release}" for part in ("nvrtc", "runtime", "nvcc", "cccl")
        ]
    else:
        parts = [f"cuda-toolkit[nvrtc,cudart,crt,cccl]{release}"]
    tensorrt = f"tensorrt-cu{major}" if cuda and has_gpu else f"tensorrt-rtx-cu{major}"
    return [[*lessons, "nbformat"], [f"cuda-bindings=={major}.*", *parts], [tensorrt]]


def add(requirements: list[str]) -> bool:
    """Install them, unless that would change a package that is already there."""
    names = {distribution.name for distribution in metadata.distributions()} - {None}
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as pins:
        pins.writelines(f"{name}=={metadata.version(name)}\n" for name in names)
        pins.flush()
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
        return subprocess.call([*pip, "--constraint", pins.name, *requirements]) == 0


def main() -> None:
    groups = wanted(toolchain.torch_setting("cuda"), toolchain.has_gpu_driver())
    if left_out := [name for group in groups if not add(group) for name in group]:
        sys.exit(f"Not installed: {', '.join(left_out)}. Cells that need them will say not run.")
    print("The course is ready. No package that was already here has changed.")


if __name__ == "__main__":
    main()

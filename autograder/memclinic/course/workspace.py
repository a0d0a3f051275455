"""The learner's own copy of the course, and JupyterLab on it."""

import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from memclinic import resources
from memclinic.errors import UnusableInput

# nbgrader's Validate button allows a cell 30 s, and the first C++ cell can need more.
VALIDATE_CONFIG = "c = get_config()  # noqa: F821\nc.Execute.timeout = 600\n"


def prepare(folder: Path) -> list[Path]:
    """Copy in what is missing, and return it. A file that is there is never touched."""
    originals = {Path(path.name): path for path in sorted(resources.NOTEBOOKS.glob("*.ipynb"))}
    originals |= {Path("data", path.name): path for path in sorted(resources.DATA.glob("*.*"))}
    missing = [name for name in originals if not os.path.lexists(folder / name)]
    try:
        for name in missing:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(originals[name], folder / name)
        if not (folder / "nbgrader_config.py").exists():
            (folder / "nbgrader_config.py").write_text(VALIDATE_CONFIG)
    except OSError as error:
        raise UnusableInput(f"Cannot copy the course to {folder}: {error.strerror}.") from None
    return missing


def start_jupyterlab(folder: Path, options: list[str]) -> NoReturn:
    first = f"{resources.lesson_names()[0]}.ipynb"
    os.chdir(folder)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{first}"]
    os.execv(sys.executable, [*command, *["--allow-root"] * (os.geteuid() == 0), *options])

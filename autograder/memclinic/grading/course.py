"""Makes a standard nbgrader course: one assignment a lesson, named as its notebook."""

import shutil
import subprocess
import sys
from pathlib import Path

from memclinic import resources
from memclinic.errors import RunnerFault, UnusableInput

CONFIG = "nbgrader_config.py"


def create(folder: Path, lessons: list[str]) -> list[str]:
    """Add the lessons that the course lacks, and return them. What is there is left as it is."""
    config = folder / CONFIG
    try:
        if config.exists() and "memclinic" not in config.read_text():
            raise UnusableInput(f"{config} belongs to another course. Choose a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        if not config.exists():
            shutil.copyfile(resources.NBGRADER_CONFIG, config)
        added = [name for name in lessons if not (folder / "release" / name).exists()]
        for name in added:
            source = folder / "source" / name / f"{name}.ipynb"
            source.parent.mkdir(parents=True, exist_ok=True)
            if not source.exists():
                shutil.copyfile(resources.NOTEBOOKS / source.name, source)
    except OSError as error:
        raise UnusableInput(f"Cannot make a course in {folder}: {error.strerror}.") from None
    for name in added:
        command = [sys.executable, "-m", "nbgrader", "generate_assignment", name]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RunnerFault(f"nbgrader could not release {name}:\n{done.stderr}")
    return added

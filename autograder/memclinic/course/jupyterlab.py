"""Starts JupyterLab on a learner's folder, at its first lesson."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from memclinic.course import workspace

# Installing the package registers the extension too. Naming it here keeps a checkout's current.
EXTENSIONS = Path(__file__).parents[1] / "notebook" / "labextensions"


def start(folder: Path, options: list[str]) -> NoReturn:
    first = workspace.notebooks(folder)[:1]
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--LabApp.extra_labextensions_path={EXTENSIONS}",
    ]
    command += [f"--LabApp.default_url=/lab/tree/{path.name}" for path in first]
    # No pop-up about news or upgrades in front of a room, and no request to the internet.
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    os.chdir(folder)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    os.execv(sys.executable, [*command, *["--allow-root"] * (os.geteuid() == 0), *options])

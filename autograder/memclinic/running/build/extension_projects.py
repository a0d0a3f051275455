"""Builds the pybind11 module of a Python project, from its native/ folder. See `programs.Sources`."""

import re
from pathlib import Path

from memclinic.running.build import builds, extensions
from memclinic.running.supervision.processes import Ending

FOLDER = "native"
MODULE = re.compile(r"\bPYBIND11_MODULE\s*\(\s*(\w+)")
MAIN = re.compile(r"\bint\s+main\s*\(")
DUPLICATE = re.compile(r"-Copy\d+$")  # as JupyterLab names one


def prepare() -> None:
    extensions.prepare()


def build(root: Path, scenarios: Path, out: Path, announce: builds.Announce) -> Ending | None:
    """A learner's duplicates and experiments are left out, as the project's own build leaves them."""
    files, names = {}, []
    for path in sorted(file for file in (root / FOLDER).rglob("*") if file.is_file()):
        text = path.read_text(encoding="utf-8")
        code = builds.COMMENTS.sub("", text)
        defined = MODULE.findall(code)
        wanted = [name for name in defined if _imports(scenarios, name)]
        if not (DUPLICATE.search(path.stem) or MAIN.search(code) or defined != wanted):
            files[path.relative_to(root).as_posix()] = text
            names += wanted
    # With no module, the scenarios' `import` says which one is missing.
    return extensions.build(names[0], files, out, announce) if names else None


def _imports(scenarios: Path, name: str) -> bool:
    return bool(re.search(rf"^import {name}$", scenarios.read_text(encoding="utf-8"), re.M))

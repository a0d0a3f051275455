"""What a sandbox is shown of this machine: its programs and libraries, and none of its documents."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from memclinic import resources
from memclinic.running import concealed, editions, installations, machine, toolchain
from memclinic.running.build import builds
from memclinic.running.build import cache as store
from memclinic.running.sandbox import copies
from memclinic.running.supervision.processes import MB

SCRATCH_BYTES = 512 * MB
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys"]
SETTINGS = ["alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release"]
SEARCH_PATHS = [
    "PATH",
    "PYTHONPATH",
    *builds.HEADER_PATHS,
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    installations.ROOT,
]
CHOICES = [
    "MEMCLINIC_CXX",
    "MEMCLINIC_TENSORRT",
    "CUDA_DEVICE_ORDER",
    *builds.COMPILER_SETTINGS,
]
TOOLS = ["g++", "addr2line", "ld.lld", "nvcc", "compute-sanitizer"]


def writable() -> list[Path]:
    """Each is an empty file system in memory, of at most SCRATCH_BYTES."""
    return [Path("/tmp"), Path("/dev/shm"), store.root()]


def environment() -> dict[str, str]:
    """Where to find programs and libraries. No other variable of the caller's is passed on."""
    found = {name: os.pathsep.join(map(str, _listed(name))) for name in SEARCH_PATHS}
    found["PYTHONPATH"] = os.pathsep.join(_python_path())  # a new HOME would lose the user's site
    found |= {name: os.environ.get(name, "") for name in CHOICES}
    found[editions.ENGINE_PYTHON] = editions.another_python()
    return {name: value for name, value in found.items() if value} | {
        "HOME": "/tmp",
        "USER": "student",
        "LANG": "C.UTF-8",
        "MEMCLINIC_CACHE": str(store.root()),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def arguments(private: Iterable[Path]) -> list[str]:
    """bubblewrap's file system. `private` folders and files stay hidden even inside a shown folder."""
    links = [Path(name) for name in SYSTEM if os.path.islink(name)]
    wanted = _wanted()
    hidden = {path.resolve() for path in (*private, resources.ROOT, store.root())}
    hidden |= {*concealed.folders(), *copies.among(frozenset(wanted))}
    steps = [(link, ["--symlink", os.readlink(link)]) for link in links]
    steps += [(Path("/proc"), ["--proc"]), (Path("/dev"), ["--dev"])]
    steps += [(path, ["--size", str(SCRATCH_BYTES), "--tmpfs"]) for path in writable()]
    devices = [*Path("/dev").glob("nvidia*"), *Path("/dev").glob("dxg")]  # dxg is WSL's GPU
    steps += [(device, ["--dev-bind", str(device)]) for device in devices]
    shown: list[Path] = []
    masks: list[Path] = []
    for path in sorted(filter(_may_be_shown, wanted), key=lambda path: (len(path.parts), path)):
        nearest = max(
            (other for other in (*links, *shown, *masks) if path.is_relative_to(other)),
            key=lambda other: len(other.parts),
            default=None,
        )
        real = path.resolve()
        if real in hidden or (nearest and nearest not in masks):
            continue
        shown.append(path)
        steps.append((path, ["--ro-bind", str(real)]))
        inside = [
            folder for folder in hidden if folder.is_relative_to(real) and os.path.isdir(folder)
        ]
        masks += [path / folder.relative_to(real) for folder in inside]
        files = [file for file in hidden if file.is_relative_to(real) and os.path.isfile(file)]
        steps += [(path / file.relative_to(real), ["--ro-bind", os.devnull]) for file in files]
    masks = _outermost(set(masks) - set(writable()), shown)
    steps += [(mask, ["--tmpfs"]) for mask in masks]
    steps.sort(key=lambda step: len(step[0].parts))
    steps += [(path, ["--remount-ro"]) for path in (*masks, Path("/dev"), Path("/"))]
    return [word for path, options in steps for word in (*options, str(path))]


def _outermost(masks: set[Path], shown: list[Path]) -> list[Path]:
    """A mask directly inside another would hide nothing more, and would show the folder's name."""

    def is_covered(mask: Path) -> bool:
        return next((p for p in mask.parents if p in masks or p in shown), None) in masks

    return sorted(mask for mask in masks if not is_covered(mask))


def _may_be_shown(path: Path) -> bool:
    """A search path may lead into a private folder, where an environment may lie, but not into these."""
    real = path.resolve()
    return real == resources.DATA or not any(map(real.is_relative_to, concealed.folders()))


def _wanted() -> set[Path]:
    paths = [*map(Path, (*SYSTEM, sys.prefix, sys.base_prefix, *_python_path())), resources.DATA]
    paths += [Path("/etc", name) for name in SETTINGS]
    paths += [path for name in (*SEARCH_PATHS, "MEMCLINIC_SANDBOX_PATHS") for path in _listed(name)]
    paths.append(Path(sys.executable).resolve().parent)
    installed = (edition for find in editions.CANDIDATES.values() for edition in find())
    paths += [Path(folder).absolute() for edition in installed for folder in edition.folders]
    for tool in filter(None, (toolchain.compiler(), *map(toolchain.tool, TOOLS))):
        # A program finds its own parts beside its bin/, and so do most wrappers.
        folders = (Path(tool).absolute().parent, Path(tool).resolve().parent)
        paths += [folder.parent if folder.name == "bin" else folder for folder in folders]
    if not machine.lacking(["compiler"]):
        paths.append(builds.folder())  # but not the cached programs, which are people's answers
    personal = [Path.home() / ".local", Path("/tmp"), Path(tempfile.gettempdir())]
    return {
        spelling
        for path in paths
        if os.path.exists(path)  # false too for a folder that this user may not enter
        and not any(p.resolve().is_relative_to(path.resolve()) for p in personal)
        for spelling in (path, path.resolve())
    }


def _listed(variable: str) -> list[Path]:
    entries = os.environ.get(variable, "").split(os.pathsep)
    return [Path(os.path.abspath(entry)) for entry in entries if entry]


@cache
def _python_path() -> list[str]:
    """A new interpreter's path. This one's may also hold the working folder, or a script's."""
    ask = [sys.executable, "-P", "-c", "import json, sys; print(json.dumps(sys.path))"]
    found = json.loads(subprocess.check_output(ask).splitlines()[-1])
    return list(dict.fromkeys([*map(os.path.abspath, found), str(resources.PACKAGE.parent)]))

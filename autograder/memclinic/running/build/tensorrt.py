"""Builds a C++ or CUDA program against the user's TensorRT. These programs have no libtorch.

The plugin wrapper and the trials, in running/tensorrt/, are compiled once for each edition.
"""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from memclinic.errors import RunnerFault
from memclinic.running import machine, toolchain
from memclinic.running.build import builds, inputs, inspection
from memclinic.running.build import cache as store
from memclinic.running.build.cells import ANSWER_LIMITS
from memclinic.running.drivers import Driver
from memclinic.running.editions import Edition
from memclinic.running.supervision.processes import Ending
from memclinic.text import read_source

SOURCES = builds.NATIVE.with_name("tensorrt")
WRAPPED = [
    *builds.WRAPPED_CUDA,
    *("cudaMallocAsync", "cudaMallocManaged", "cudaMemcpy", "cudaMemcpyAsync"),
    *("cudaStreamSynchronize", "cudaDeviceSynchronize", "cudaLaunchKernel", "__cudaLaunchKernel"),
    *("createInferBuilder_INTERNAL", "createInferRuntime_INTERNAL"),
]
# A call can have one wrapper, so those of trials/calls.cpp pass it on to those of device.cpp.
RENAMED = [f"-D__wrap_{name}=followed_{name}" for name in ("cudaMalloc", "cudaFree")]
HOST_FLAGS = "-O0,-gdwarf-4,-g1,-fno-omit-frame-pointer,-fPIC,-fsanitize=return,-fsanitize-undefined-trap-on-error"


def build(
    source: Path, driver: Driver | None, program: Path, edition: Edition, announce: builds.Announce
) -> Ending | None:
    """As `cells.build`."""
    text = read_source(source)
    key = store.digest(_folder(edition), builds.setting(), source.name, text, driver)
    if store.recall(key, program) is not None:
        return None
    objects = prepare(edition, announce)
    unit, compiled, rule = source, program.with_suffix(".o"), program.with_suffix(".d")
    if driver:
        unit = source.with_stem("unit")
        inspection.write_unit(unit, source, text, driver, probe=False)
    started = time.time_ns()
    command = [*compile_command(unit, edition), "-MD", "-MF", rule, "-o", compiled]
    ending = builds.invoke(command, program.parent, ANSWER_LIMITS)
    if ending.status == 0 and driver:
        inspection.inspect([compiled], {source.name: text}, driver.withheld)
    if ending.status == 0:
        command = [builds.compiler(), compiled, *objects, *_link_flags(edition), "-o", program]
        ending = builds.invoke(command, program.parent, ANSWER_LIMITS)
    if ending.status != 0:
        return ending
    ours = (program.parent, builds.NATIVE, SOURCES, _folder(edition))
    if used := inputs.collect(inputs.read_by_compiler(rule), builds.search_path(), started, ours):
        store.remember(key, program, used)
    return None


def prepare(edition: Edition, announce: builds.Announce = builds.on_stderr) -> list[Path]:
    """Make what all programs of this edition share, and return the objects."""
    sources = [wrapper(edition), SOURCES / "engine.cpp", SOURCES / "gain.cu"]
    sources += [*sorted(SOURCES.glob("trials/*.cpp")), builds.NATIVE / "device.cpp"]
    objects = [_folder(edition) / f"{source.stem}.o" for source in sources]

    def make(source: Path, target: Path) -> None:
        command = compile_command(source, edition) + (RENAMED if source.stem == "device" else [])
        ending = builds.invoke([*command, "-o", target], target.parent, builds.LIMITS)
        if ending.status != 0:
            raise RunnerFault(f"Could not build {source.name}:\n{ending.output[-3000:]}")

    if not all(map(Path.exists, objects)):
        announce(f"Compiling the plugin wrapper for {edition.name}. This happens once.")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(store.ensure, objects, (partial(make, source) for source in sources)))
    _link_flags(edition)
    builds.search_path()
    return objects


def environment(edition: Edition) -> dict[str, str]:
    """For running a program. Its plans are kept among the built programs, and are dropped as they are."""
    kept = store.root() / "programs"
    with suppress(OSError):
        kept.mkdir(parents=True, exist_ok=True)
    key = store.digest(_folder(edition), machine.gpu_name(), machine.driver_version())
    # TensorRT loads its other libraries by name. A system folder is searched anyway, and must come last.
    folder = Path(edition.file).parent
    own = [] if folder.is_relative_to("/usr/lib") or folder == Path("/usr/lib64") else [str(folder)]
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [*own, os.environ.get("LD_LIBRARY_PATH")])),
        "CUDA_MODULE_LOADING": "LAZY",
        "CLINIC_PLANS": str(kept / f"{key}-"),
    }


def wrapper(edition: Edition) -> Path:
    has_v3 = "class IPluginV3" in (Path(edition.headers) / "NvInferRuntime.h").read_text("utf-8")
    return SOURCES / ("plugin_v3.cpp" if has_v3 else "plugin_v2.cpp")


def compile_command(source: Path, edition: Edition) -> list[str | Path]:
    # The standard headers of C++17 compile much sooner than those of C++20.
    shared: list[str | Path] = ["-std=c++17", f"-I{SOURCES}", "-isystem", _headers(edition)]
    if source.suffix == ".cu":
        nvcc = toolchain.cuda_tool("nvcc") or "nvcc"
        shared += ["-lineinfo", f"-Xcompiler={HOST_FLAGS}", "-Wno-deprecated-declarations"]
        return [nvcc, *shared, f"-I{builds.NATIVE}", "-c", source]
    return [
        builds.compiler(),
        *builds.flags(),
        *shared,
        "-Wno-deprecated-declarations",
        "-c",
        source,
    ]


def _link_flags(edition: Edition) -> list[str | Path]:
    cuda = toolchain.cuda_runtime()
    runtime = cuda.files if cuda else ()
    return [
        *(f"-Wl,--wrap={symbol}" for symbol in WRAPPED),
        *(f"-Wl,-rpath,{file.parent}" for file in runtime),
        *builds.link_flags(with_torch=False, with_cuda=False),
        *runtime,
        edition.file,
    ]


def _headers(edition: Edition) -> Path:
    """A folder of TensorRT's headers alone.

    Packages put them among those of the system's C library, which a conda compiler must not see.
    """

    def copy(target: Path) -> None:
        target.mkdir()
        for header in Path(edition.headers).glob("Nv*.h"):
            shutil.copy(header, target)

    return store.ensure(_folder(edition) / "include", copy)


def _folder(edition: Edition) -> Path:
    files = [edition.file, *Path(edition.headers).glob("Nv*.h"), toolchain.cuda_tool("nvcc")]
    stamps = sorted((str(file), Path(file).stat().st_mtime_ns) for file in files if file)
    return builds.folder() / f"tensorrt-{store.digest(stamps, sources_digest(), HOST_FLAGS)}"


@cache
def sources_digest() -> str:
    return store.digest([file.read_bytes() for file in sorted(SOURCES.rglob("*.*"))])

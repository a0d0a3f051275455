"""What a Python child does between the fork and its exit."""

import atexit
import io
import linecache
import os
import pkgutil
import sys
import threading
import traceback
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import cv2
import numpy as np
import torch

from memclinic import resources
from memclinic.memory import pictures
from memclinic.running import channel
from memclinic.running.child import debugging, driving, guard, probe
from memclinic.running.child.refereeing.origins import Origin, Origins
from memclinic.running.child.refereeing.referee import Referee
from memclinic.running.drivers import Driver

LIBRARIES = tuple(sys.path)  # before a program's own folders join it


def start(job: dict[str, Any]) -> None:
    filename, source = job["filename"], job["source"]
    channel.connect()
    _become_a_fresh_interpreter(job)
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    module = ModuleType("answer" if job["driver"] else "__main__")
    module.__file__ = filename
    # With this, a spawned worker does not try to run that file, which is not on the disk.
    module.__spec__ = ModuleSpec(module.__name__, None)
    sys.modules[module.__name__] = module
    pictures.listeners.append(_forward)
    status = 0
    try:
        _run(job, module)
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if not isinstance(stop.code, int | None):
            print(stop.code, file=sys.stderr)
    except BaseException as error:
        _report(error, filename, module, job["imports"][-1:])
        os._exit(1)
    sys.settrace(None)
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    _report_late_cuda_error()
    channel.send("finished", missed=guard.missed())
    _flush_open_files(module)
    os._exit(status)


def _run(job: dict[str, Any], module: ModuleType) -> None:
    filename, source = job["filename"], job["source"]
    driver = driving.load(Driver(**job["driver"])) if job["driver"] else None
    if driver or not os.path.exists(resources.PACKAGE / "notebook" / "magics.py"):
        debugging.stand_in_for_the_notebook()
    answer: Any = module
    if job["loader"]:
        load = pkgutil.resolve_name(job["loader"])
        answer, source = load(source, filename, announce=not driver), ""
    code = compile(source, filename, "exec", dont_inherit=True)
    referee = _referee(job, driver) if driver else None
    guard.start(filename)
    del os.environ[channel.KEY]
    if driver and referee:
        probe.canary()
        debugging.provide(module)
        referee.start()
        exec(code, vars(module))
        driver(answer, **channel.read_inputs())
        referee.inspect()
        channel.send("complete")
        return
    for name, text in job["prelude"].items():
        earlier = {"__name__": name}
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        exec(compile(text, name, "exec", dont_inherit=True), earlier)
        vars(module).update(
            {key: value for key, value in earlier.items() if not key.startswith("__")}
        )
    vars(module).update(channel.read_inputs())
    exec(code, vars(module))


def _referee(job: dict[str, Any], driver: Any) -> Referee:
    """A case's scenarios lie in the first folder of its imports, and its project in the last."""
    origins = Origins(job["filename"], [job["cwd"], *job["imports"][-1:]], LIBRARIES)
    origins.update({f"{folder}/scenarios.py": Origin.DRIVER for folder in job["imports"][:1]})
    return Referee(origins, driver, job["driver"]["withheld"], job["concealed"])


def _become_a_fresh_interpreter(job: dict[str, Any]) -> None:
    atexit._clear()
    sys.argv = [job["filename"], *job["arguments"]]
    sys.path.insert(0, str(Path(job["filename"]).resolve().parent))
    sys.path[:0] = job["imports"]
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    unbuffered = io.FileIO(1, "w", closefd=False)  # a crash must not swallow earlier prints
    sys.stdout = sys.stderr = io.TextIOWrapper(unbuffered, "utf-8", "replace", write_through=True)
    np.random.seed()  # else every fork would draw the same numbers
    torch.default_generator.seed()
    if threads := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]:
        torch.set_num_threads(int(threads))
        cv2.setNumThreads(int(threads))
    if share := os.environ.get("CLINIC_GPU_BYTES"):
        torch.cuda._lazy_call(lambda: _keep_within(int(share)))


def _keep_within(share: int) -> None:
    """A sandbox's share is enforced from outside. This refuses a large tensor sooner, and at its line."""
    for device in range(torch.cuda.device_count()):
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(min(share / total, 1.0), device)


def _flush_open_files(module: ModuleType) -> None:
    """A normal exit drops the program's globals, which closes the files that it left open."""
    sys.stdout.flush()
    vars(module).clear()


def _forward(picture: pictures.Picture) -> None:
    if isinstance(picture, pictures.Gallery):
        for name, image in picture.images.items():
            channel.send_array("image", name, image)
        channel.send("show")
    elif isinstance(picture, pictures.MemoryMap):
        buffers = {name: probe.buffer_json(buffer) for name, buffer in picture.buffers.items()}
        channel.send("draw", buffers=buffers, elements=picture.elements)
    print(end=channel.PLACE_MARK, flush=True)


def _report(error: BaseException, filename: str, module: ModuleType, roots: list[str]) -> None:
    sys.settrace(None)
    sys.stdout.flush()
    frames = traceback.extract_tb(error.__traceback__)
    own = [index for index, frame in enumerate(frames) if frame.filename == filename]
    line = frames[own[-1]].lineno if own else 0
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == filename:
        line, message = error.lineno, error.msg
    if quoted := getattr(error, "kernel_line", ""):  # a kernel's source is a string in the program
        places = [n for n, text in enumerate(linecache.getlines(filename), 1) if quoted in text]
        line = min(places, key=lambda place: abs(place - (line or 0)), default=line)
    if isinstance(error, AttributeError) and error.obj is module:
        message = f"the answer defines nothing called {error.name}"
    log = traceback.format_list(frames[own[0] :] if own else [])
    log += traceback.format_list([f for f in frames if f.filename.startswith(tuple(roots))])
    log += traceback.format_exception_only(error)
    channel.send(
        "exception", type=type(error).__name__, message=message, line=line, log="".join(log)
    )


def _report_late_cuda_error() -> None:
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError as error:
        channel.send("late-cuda-error", message=str(error))

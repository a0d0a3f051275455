"""Makes a driver, which arrives as text, into a function. Its modules are known only to each other."""

import builtins
import linecache
import sys
from types import ModuleType
from typing import Any

from memclinic.running.drivers import Driver

FOLDER = "check/"  # the start of each file's name in a traceback
PREFIX = "check."  # and of each module's


def load(driver: Driver) -> Any:
    files = driver.files
    modules: dict[str, ModuleType] = {}

    def importing(name: str, *rest: Any, **options: Any) -> ModuleType:
        if name.startswith("memclinic.checks"):  # it would fail in a sandbox, so it must anywhere
            raise ImportError(f"a driver cannot import {name}")
        if f"{name}.py" not in files:
            return builtins.__import__(name, *rest, **options)
        if name not in modules:
            modules[name] = ModuleType(f"{PREFIX}{name}")
            vars(modules[name])["__builtins__"] = vars(builtins) | {"__import__": importing}
            _execute(modules[name], f"{FOLDER}{name}.py", files[f"{name}.py"])
        return modules[name]

    return getattr(importing(driver.filename.removesuffix(".py")), driver.entry)


def _execute(module: ModuleType, filename: str, text: str) -> None:
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    sys.modules[module.__name__] = module  # dataclasses look for it there
    try:
        exec(compile(text, filename, "exec", dont_inherit=True), vars(module))
    finally:
        del sys.modules[module.__name__]

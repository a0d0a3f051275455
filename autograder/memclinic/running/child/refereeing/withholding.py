"""Keeps from an answer the checks, the solutions, and the helpers of ours that would be a ready answer."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

from memclinic import resources


class Withheld:
    """It also is a finder of modules, so that an import fails in the same way outside a sandbox."""

    def __init__(
        self, names: Iterable[str], folders: Iterable[str], refuse: Callable[[str], NoReturn]
    ) -> None:
        self._refuse = refuse
        self._folders = tuple(os.path.join(folder, "") for folder in folders)
        self._functions: dict[tuple[str, int], str] = {}
        self._names: dict[ModuleType, list[str]] = {}
        for module, name in (each.split(":") for each in names if "::" not in each):
            self._take(import_module(module), name)
        sys.meta_path.insert(0, self)  # type: ignore[arg-type]

    def _take(self, module: ModuleType, name: str) -> None:
        thing = vars(module).pop(name)
        for part in vars(thing).values() if isinstance(thing, type) else [thing]:
            if isinstance(part, FunctionType):
                code = part.__code__
                self._functions[code.co_filename, code.co_firstlineno] = f"`{name}`"
        self._names.setdefault(module, []).append(name)
        vars(module)["__getattr__"] = partial(self._missing, module)

    def _missing(self, module: ModuleType, name: str) -> NoReturn:
        if name in self._names[module]:
            self._refuse(f"`{name}`")
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    def find_spec(self, name: str, *rest: Any) -> None:
        package, _, part = name.partition(".")
        folder = os.path.join(resources.PACKAGE, part.partition(".")[0], "")
        if package == resources.PACKAGE.name and folder in self._folders:
            self._refuse(f"`{name}`")

    def on_call(self, code: CodeType) -> None:
        """However the function was found, and even in a module that was imported anew."""
        if name := self._functions.get((code.co_filename, code.co_firstlineno)):
            self._refuse(name)

    def on_open(self, path: str) -> None:
        is_data = path.startswith(f"{resources.DATA}/") or path == str(resources.DATA)
        if f"{path}/".startswith(self._folders) and not is_data:
            self._refuse(f"`{os.path.basename(path)}`")

    def on_compile(self, source: object) -> None:
        text = source.decode(errors="replace") if isinstance(source, bytes) else source
        for module, names in self._names.items():
            if isinstance(text, str) and module.__doc__ and module.__doc__ in text:
                self._refuse(f"`{names[0]}`")

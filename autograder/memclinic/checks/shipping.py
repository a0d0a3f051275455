"""Packs an exercise's driver for the child: what that driver needs, and nothing else."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from symtable import SymbolTable, symtable

from memclinic.checks.exercise import Exercise
from memclinic.running.drivers import Driver
from memclinic.text import read_source

INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"/\n]+)"', re.M)
LESSONS = "memclinic.checks.lesson"
NEVER = "checks.py"


def driver_of(exercise: Exercise) -> Driver:
    """The drivers of one of our lessons share a file. An instructor's exercise has its own."""
    return _packed(*exercise.driver, exercise.withheld, shared=not exercise.bundle)


@cache
def _packed(path: Path, entry: str, withheld: tuple[str, ...], shared: bool) -> Driver:
    files = {path.name: read_source(path)}
    if shared and path.suffix == ".py":
        files[path.name] = _cut_down(files[path.name], entry)
    waiting = [path.name]
    for name in waiting:  # grows as it is walked
        for wanted in _mentioned(name, files[name]):
            if wanted not in (*files, NEVER) and path.with_name(wanted).is_file():
                files[wanted] = read_source(path.with_name(wanted))
                waiting.append(wanted)
    return Driver(path.name, files.pop(path.name), entry, files, withheld)


def _mentioned(filename: str, text: str) -> Iterator[str]:
    """The files that this one would use if they lay beside it."""
    if not filename.endswith(".py"):
        yield from INCLUDE.findall(text)
        return
    try:
        tree = ast.parse(text)
    except SyntaxError:  # running it will say so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (f"{alias.name}.py" for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield f"{node.module}.py"


def _cut_down(text: str, entry: str) -> str:
    """Blank out the definitions that `entry` does not reach. Every other line keeps its number."""
    statements, needed = ast.parse(text).body, {entry}
    unreached = [node for node in statements if _defined_by(node)]
    reached = [n for n in statements if n not in unreached and not isinstance(n, ast.ImportFrom)]
    while reached or any(_defined_by(node) & needed for node in unreached):
        needed.update(*(_globals_in(symtable(ast.unparse(node), "", "exec")) for node in reached))
        reached = [node for node in unreached if _defined_by(node) & needed]
        unreached = [node for node in unreached if node not in reached]
    lines = text.split("\n")
    for node in statements:
        if node in unreached:
            _rewrite(lines, node, "")
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith(LESSONS):
            used = [alias.name for alias in node.names if alias.name in needed]
            _rewrite(lines, node, f"import {', '.join(used)}" if used else "")
    return "\n".join(lines)


def _globals_in(scope: SymbolTable) -> set[str]:
    own = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return own.union(*map(_globals_in, scope.get_children()))


def _defined_by(node: ast.stmt) -> set[str]:
    """Empty for a statement that does more than define names."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return set()


def _rewrite(lines: list[str], node: ast.stmt, text: str) -> None:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    last = node.end_lineno or first
    lines[first - 1 : last] = [text] + [""] * (last - first)

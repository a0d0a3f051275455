"""What a classmate's solved case earns, in a class of 30.

Each copy is relabelled with the copier's ID, so that it is really built and run as their case.
Every student copies from some classmates. Of all the other pairs, those are run too in which
the copied files happen to have the copier's own constants and shared names.
"""

import argparse
import itertools
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from measure import finish, report
from memclinic.checks.cases import bank, drawing, packing
from memclinic.checks.cases.drawing import Case, Owner
from memclinic.checks.judge import judge
from memclinic.running import machine

CLASS = [Owner(f"student{number:02}", drawing.course_code(1)) for number in range(30)]
Paths = Callable[[Case], frozenset[str]]  # which files the student with this case copies
Pair = tuple[Owner, Owner]  # the copier, and the author


def whole(case: Case) -> frozenset[str]:
    return frozenset(packing.sources(bank.project(case.project).files))


def of_first_bug(case: Case) -> frozenset[str]:
    return frozenset(edit.file for edit in drawing.bugs_of(case)[0].edits)


@cache
def deciding(name: str, paths: frozenset[str]) -> list[str]:
    """The constants in these files, and the names that they share with other files."""
    project = bank.project(name)
    files = packing.sources(project.files) | {"scenarios": project.driver}
    inside = "\n".join(files[path] for path in paths)
    outside = "\n".join(text for path, text in files.items() if path not in paths)
    shared = set(re.findall(r"\w+", inside)) & set(re.findall(r"\w+", outside))
    constants = [key for key, c in project.constants.items() if c.spelled(c.written) in inside]
    return [*constants, *shared.intersection(project.names)]


def is_alike(name: str, paths: Paths, pair: Pair) -> bool:
    ours, theirs = (drawing.of_owner(name, student) for student in pair)
    return all(ours.variant[key] == theirs.variant[key] for key in deciding(name, paths(ours)))


def points(name: str, paths: Paths, pair: Pair) -> int:
    ours, theirs = (drawing.of_owner(name, student) for student in pair)
    solved = drawing.files_of(theirs, fixed=theirs.bugs)
    files = drawing.files_of(ours) | {path: solved[path] for path in paths(ours)}
    text = packing.pack(packing.Packed(pair[0], packing.sources(files)))
    verdict = judge(bank.project(name).exercise, text, owner=pair[0])
    assert verdict.points is not None, verdict.message
    return verdict.points


def measure(name: str, kind: str, classmates: int, jobs: int) -> None:
    paths = of_first_bug if kind == "file" else whole
    pairs = [(student, student) for student in CLASS]
    if kind != "own":
        pairs = [
            (CLASS[a], CLASS[b])
            for a, b in itertools.permutations(range(len(CLASS)), 2)
            if (a - b) % len(CLASS) <= classmates or is_alike(name, paths, (CLASS[a], CLASS[b]))
        ]
    with ThreadPoolExecutor(jobs) as pool:
        earned = list(pool.map(lambda pair: points(name, paths, pair), pairs))
    if kind == "own":
        full = earned.count(bank.project(name).exercise.points)
        report(f"{name}, own fixes", f"{full} of {len(pairs)} earn full marks", full == len(pairs))
        return
    paid, alike = sum(map(bool, earned)), sum(is_alike(name, paths, pair) for pair in pairs)
    figures = f"{paid} of {len(pairs)} copies earn marks; {alike} of all 870 pairs are alike"
    report(f"{name}, a classmate's {kind}", figures, not paid)


def main() -> None:
    kinds = ["project", "file", "own"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=bank.project_names())
    parser.add_argument("--classmates", type=int, default=1, help="to copy from; 29 is every pair")
    parser.add_argument("--only", choices=kinds, action="append")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    for name, kind in itertools.product(options.projects, options.only or kinds):
        if missing := machine.lacking(bank.project(name).needs):
            print(f"not run  {name}, {kind}: {missing}")
        else:
            measure(name, kind, options.classmates, options.jobs)
    finish()


if __name__ == "__main__":
    main()

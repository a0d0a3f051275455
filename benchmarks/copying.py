"""What a classmate's solved case earns, in a class of 30.

Each copy is relabelled with the copier's ID, so that it is really built and run as their case.
"""

import argparse
import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from measure import finish, report
from memclinic.checks.cases import bank, drawing, packing
from memclinic.checks.cases.bank import Files
from memclinic.checks.cases.drawing import Owner
from memclinic.checks.judge import judge
from memclinic.running import machine

CLASS = [Owner(f"student{number:02}", drawing.course_code(1)) for number in range(30)]
Copy = Callable[[str, Owner, Owner], Files]


def whole(name: str, copier: Owner, author: Owner) -> Files:
    case = drawing.of_owner(name, author)
    return drawing.files_of(case, fixed=case.bugs)


def one_file(name: str, copier: Owner, author: Owner) -> Files:
    """The copier's own project, with the classmate's copy of the file that holds their first bug."""
    case = drawing.of_owner(name, copier)
    paths = [edit.file for edit in drawing.bugs_of(case)[0].edits]
    return drawing.files_of(case) | {path: whole(name, copier, author)[path] for path in paths}


def points(name: str, copy: Copy, copier: Owner, author: Owner) -> int:
    text = packing.pack(packing.Packed(copier, packing.sources(copy(name, copier, author))))
    verdict = judge(bank.project(name).exercise, text, owner=copier)
    assert verdict.points is not None, verdict.message
    return verdict.points


def measure(name: str, copy: Copy, distances: range, jobs: int) -> list[int]:
    """Each student copies from those who sit at these distances in the class list."""
    places = itertools.product(range(len(CLASS)), distances)
    pairs = [(CLASS[(author + step) % len(CLASS)], CLASS[author]) for author, step in places]
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(lambda pair: points(name, copy, *pair), pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=bank.project_names())
    parser.add_argument("--classmates", type=int, default=29, help="to copy from; 29 is every pair")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    for name in options.projects:
        if missing := machine.lacking(bank.project(name).needs):
            print(f"not run  {name}: {missing}")
            continue
        own = measure(name, whole, range(1), options.jobs)
        full = own.count(bank.project(name).exercise.points)
        report(f"{name}, own fixes", f"{full} of {len(own)} earn full marks", full == len(own))
        for label, copy in (("a classmate's project", whole), ("a classmate's file", one_file)):
            earned = measure(name, copy, range(1, options.classmates + 1), options.jobs)
            paid = sum(map(bool, earned))
            report(f"{name}, {label}", f"{paid} of {len(earned)} copies earn any marks", not paid)
    finish()


if __name__ == "__main__":
    main()

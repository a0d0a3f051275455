"""How soon an edit to a case gets its verdict. Name projects, or PROJECT/FILE, to measure only those."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import finish, report, seconds
from memclinic.checks.cases import bank, drawing, folders, judging
from memclinic.cli.rechecking import WAITING
from memclinic.running import machine
from memclinic.running.programs import SUFFIXES

TARGET_SECONDS = 5
_edits = itertools.count(time.time_ns())


@contextmanager
def watching(command: list[str]) -> Iterator[Callable[[], None]]:
    """Yields a function that waits for the command's next verdict."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:

        def next_verdict() -> None:
            said = "".join(itertools.takewhile(f"{WAITING}\n".__ne__, process.stdout or []))
            assert said.count(" passed ") == bank.BUGS_IN_A_LESSON + 1, said

        try:
            yield next_verdict
        finally:
            process.terminate()


def measure(name: str, only: str, folder: Path) -> None:
    """Edit each file that can hold a bug, in turn. The slowest of them is held to the target."""
    project, case = bank.project(name), drawing.draw(name, 1, bank.BUGS_IN_A_LESSON)
    folders.create(folder, case)
    command = [sys.executable, "-m", "memclinic", "check", str(folder)]
    for path, text in drawing.files_of(case, fixed=case.bugs).items():
        (folder / path).write_text(text)

    def edit(path: str) -> None:
        comment = "#" if path.endswith(SUFFIXES["python"]) else "//"
        with open(folder / path, "a") as file:
            file.write(f"{comment} edit {next(_edits)}\n")

    def verdict() -> None:
        found = judging.judge(case, folders.read(folder))
        assert found.status == "passed", found.message

    def in_kernel(path: str) -> float:
        edit(path)
        return seconds(verdict, 1)

    def in_terminal(path: str) -> float:
        edit(path)
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1)

    def watched(path: str) -> float:
        edit(path)
        return seconds(next_verdict, 1)

    first = seconds(verdict, 1)
    paths = sorted({change.file for bug in project.bugs.values() for change in bug.edits})
    paths = [only] if only else paths

    def hold(where: str, timed: Callable[[str], float]) -> None:
        times = {path: sorted(timed(path) for _ in range(3))[1] for path in paths}
        slowest = max(times, key=times.__getitem__)
        figures = (
            f"{min(times.values()):.2f} to {times[slowest]:.2f} s ({slowest}), against {first:.1f} s "
            f"for the first verdict (target {TARGET_SECONDS} s)"
        )
        report(f"{name}, {where}", figures, times[slowest] < TARGET_SECONDS)

    hold("check()", in_kernel)
    with watching([*command, "--watch"]) as next_verdict:
        next_verdict()
        hold("memclinic check --watch", watched)
    hold("memclinic check", in_terminal)


if __name__ == "__main__":
    for word in sys.argv[1:] or bank.project_names():
        name, _, only = word.partition("/")
        if missing := machine.lacking(bank.project(name).needs):
            print(f"not run  {name}: {missing}")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, only, Path(scratch))
    finish()

"""`memclinic grade` against nbgrader's stock executor, and from 30 submissions to 300.

python benchmarks/grading.py [LESSON]
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measure
import nbformat
import psutil
from memclinic import doctor, resources
from memclinic.checks import catalogue
from memclinic.grading.course import create
from memclinic.grading.layout import CONFIG, Course
from memclinic.notebook.cells import ANSWER

CORES = len(os.sched_getaffinity(0))


def classroom(folder: Path, lesson: str, size: int) -> Path:
    """Half the answers are right and half are the starter. No two have the same text."""
    create(folder, [lesson])
    solved = {
        c.id: c.source for c in nbformat.read(resources.SOLUTIONS / f"{lesson}.ipynb", 4).cells
    }
    coin = random.Random(0)
    for number in range(size):
        notebook = nbformat.read(folder / "release" / lesson / f"{lesson}.ipynb", 4)
        for cell in notebook.cells:
            if ANSWER.match(cell.source):
                text = solved[cell.id] if coin.random() < 0.5 else cell.source
                cell.source = f"{text}\n#if 0 // {number}\n#endif"  # nothing, in Python and in C++
        place = folder / "submitted" / f"student-{number:03}" / lesson
        place.mkdir(parents=True)
        nbformat.write(notebook, place / f"{lesson}.ipynb")
    return folder


def ours(folder: Path) -> tuple[float, int]:
    """The seconds taken, and the peak memory of the command and all that it starts."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "memclinic", "grade", str(folder)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        try:
            status = process.wait(1)
            break
        except psutil.TimeoutExpired:
            peak = max(peak, sum(map(_anonymous_bytes, [process, *process.children(True)])))
    if status:
        sys.exit("memclinic grade failed.")
    return time.perf_counter() - start, peak


def _anonymous_bytes(process: psutil.Process) -> int:
    """Forks are left out: they share their server's pages, and end with their answer."""
    try:
        parent = process.parent()
        if parent and parent.cmdline() == process.cmdline():
            return 0
        memory = process.memory_info()
        return memory.rss - memory.shared
    except psutil.Error:
        return 0


def stock(folder: Path, lesson: str) -> tuple[float, dict[str, float]]:
    """nbgrader uses one core, so the class is split among as many copies as there are cores."""
    students, parts = Course(folder).students(lesson), []
    for core in range(min(CORES, len(students))):
        parts.append(part := shutil.copytree(folder, folder.with_name(f"stock-{core}")))
        (part / CONFIG).write_text(
            "# not memclinic's settings\nget_config().Execute.timeout = 600\n"
        )
        for student in set(students) - set(students[core::CORES]):
            shutil.rmtree(part / "submitted" / student)

    def autograde(part: Path) -> None:
        command = [sys.executable, "-m", "nbgrader", "autograde", lesson]
        subprocess.run(command, cwd=part, capture_output=True, check=True)

    with ThreadPoolExecutor(CORES) as pool:
        taken = measure.seconds(lambda: list(pool.map(autograde, parts)), 1)
    return taken, {name: score for part in parts for name, score in totals(part, lesson).items()}


def totals(folder: Path, lesson: str) -> dict[str, float]:
    with Course(folder).gradebook() as gradebook:
        return {entry.student.id: entry.score for entry in gradebook.assignment_submissions(lesson)}


def main() -> None:
    (lesson,) = resources.lesson_names(sys.argv[1:2] or ["01"])
    if any(exercise.language == "cpp" for exercise in catalogue.of_lesson(lesson)):
        doctor.warm()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (classroom(Path(scratch, str(size)), lesson, size) for size in (30, 300))
        baseline, expected = stock(small, lesson)
        (seconds, memory), (more_seconds, more_memory) = ours(small), ours(large)
        agree = sum(expected[name] == score for name, score in totals(small, lesson).items())
    measure.report("Scores equal to the stock executor's", f"{agree} of 30", agree == 30)
    measure.sooner(f"30 submissions of {lesson} on {CORES} cores", seconds, baseline, 7)
    growth = more_seconds / seconds
    figures = f"{more_seconds:.3g} s, {growth:.1f} times that for 30 (target 10 at most)"
    measure.report("Time for 300", figures, growth <= 10)
    figures = f"{more_memory >> 20} MB against {memory >> 20} MB for 30 (target 1.2 times at most)"
    measure.report("Peak memory for 300", figures, more_memory <= 1.2 * memory)
    measure.finish()


if __name__ == "__main__":
    main()

"""Grades the one submission in Gradescope's folders, within Gradescope's time."""

import json
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from memclinic import storage
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.checks.remote import client, connections
from memclinic.errors import UnusableInput
from memclinic.grading.gradescope import assignment, results
from memclinic.grading.gradescope.container import Container
from memclinic.grading.jobs import Job, Outcome
from memclinic.notebook import answers, cells
from memclinic.running.records import Run

SPARE_SHARE = 0.1  # of the time limit. A submission that overruns it gets 0 from Gradescope
UNFINISHED = Outcome("not_run", "The autograder was stopped before it had judged this answer.")


class Autograder:
    def __init__(self, root: Path) -> None:
        self._root, self._course = root, root / "source" / assignment.FOLDER
        self._work = assignment.load(self._course)
        self._deadline = time.monotonic() + 60 * self._work.minutes * (1 - SPARE_SHARE)
        self._outcomes = dict.fromkeys(self._work.points, UNFINISHED)
        self._notes: list[str] = []
        self._container: Container | None = None

    def run(self) -> None:
        """Whatever goes wrong, results.json is there, and has a score only for what was judged."""
        self._write()
        grading = threading.Thread(target=self._grade, daemon=True)
        grading.start()
        grading.join(self._deadline - time.monotonic())
        self._write()
        if self._container:
            self._container.close()
        for name, outcome in self._outcomes.items():  # only instructors see what is printed
            print(f"{name}: {outcome.status}. {results.for_instructor(outcome)!r}")

    def _write(self) -> None:
        content = results.of(self._work, dict(self._outcomes), self._notes)
        storage.write(self._root / "results" / "results.json", json.dumps(content, indent=1))

    def _grade(self) -> None:
        catalogue.load(self._course)
        written, jobs = self._read(), {}
        for name in self._work.points:
            if isinstance(planned := self._plan(name, written), Job):
                jobs[name] = planned
            else:
                self._outcomes[name] = planned
        self._container = container = Container(self._root)
        print(container.obstacle or f"Answers run {container.method}.")
        for name, job in jobs.items():
            self._outcomes[name] = container.judge(job)
            self._write()
        for name, job in jobs.items():
            if (here := self._outcomes[name]).status == "not_run" and not here.held:
                self._outcomes[name] = UNFINISHED
                self._outcomes[name] = self._on_the_runner(job, here)
                self._write()

    def _read(self) -> dict[str, str] | None:
        """The answers, by `grade`'s rules. None if the work may be in a file that cannot be read."""
        blanks = cells.cells_of(cells.read(self._course / assignment.NOTEBOOK))
        folder, found, readable = self._root / "submission", {}, True
        for path in sorted(folder.rglob("*.[iI][pP][yY][nN][bB]*")):
            name = path.relative_to(folder).as_posix()
            if "/." in f"/{name}" or path.is_symlink() or not path.is_file():
                continue
            try:
                found[name] = answers.work_in(cells.cells_of(cells.read(path)), blanks)
            except UnusableInput as error:
                self._notes.append(str(error).replace(str(path), name))
                readable = False
        if not found:
            self._notes.append(f"Hand in your notebook, {self._work.lesson}.ipynb.")
            return None
        chosen, choice = answers.choose_notebook(found, self._work.lesson)
        self._notes += choice + found[chosen].notes
        if not found[chosen].answers:
            self._notes.append(f"{chosen} holds no answer to lesson {self._work.lesson}.")
        return found[chosen].programs if readable or found[chosen].edited else None

    def _plan(self, name: str, written: dict[str, str] | None) -> Job | Outcome:
        if written is None:
            return Outcome("not_run", "The submission could not be read.")
        exercise, source, owner = catalogue.find(name), written.get(name), None
        if source is None:
            return Outcome("failed", judge(exercise, None).message, "no-answer")
        if exercise.project:
            if not (owner := self._work.owner_of(source, self._users())):
                return Outcome("not_run", "Gradescope did not say whose submission this is.")
            # Another student's case, or none at all, fails without being run.
            glance = judge(exercise, source, 0, lambda _: Run(not_run="Not yet."), owner)
            if glance.fault:
                return Outcome("failed", glance.message, glance.fault.kind)
        checks = self._work.private_checks.get(name, "")
        return Job.of(exercise, source, self._work.seed, checks, owner)

    def _users(self) -> list[Any]:
        try:
            users = json.loads((self._root / "submission_metadata.json").read_bytes())["users"]
            return [user for user in users if isinstance(user, dict)]
        except (OSError, ValueError, KeyError, TypeError):
            return []

    def _on_the_runner(self, job: Job, here: Outcome) -> Outcome:
        named = connections.current() if connections.named() else None
        if not (runner := named or self._work.runner):
            return replace(here, message=f"{here.message} This assignment has no runner.")
        student, digest = job.owner.student if job.owner else "", job.posed().digest
        patience = (self._deadline - time.monotonic()) * (1 - SPARE_SHARE)
        there = client.graded(runner, job.exercise, job.source, student, digest, patience)
        if there.reason == "another-case":  # it was this student's a moment ago
            return Outcome("not_run", "The runner serves another course, or has another roster.")
        if there.status == "not_run" and not there.held:
            return replace(here, message=f"{here.message} {there.message}")
        return Outcome(
            there.status, there.message, there.reason, share=there.share, held=there.held
        )

"""What a runner adds to a check, how it serves a room at once, and whether it lasts under a crowd.

python runner.py overhead
python runner.py room [--lessons 07,08] [--rounds 3] [--gpu-jobs N]
python runner.py crowd [--clients 200] [--seconds 600]
"""

import argparse
import itertools
import secrets
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import measure
import numpy
import psutil
from memclinic import doctor
from memclinic.authoring import lessons
from memclinic.authoring.verify import STATED_REASON
from memclinic.checks import catalogue
from memclinic.checks.cases import drawing, packing
from memclinic.checks.judge import judge
from memclinic.checks.remote import client, wire
from memclinic.checks.version import version
from memclinic.notebook import cards
from memclinic.running import editions
from races import RACES

LEARNERS, ROOM_SECONDS, ADDED_SECONDS, GROWTH = 30, 30, 0.2, 1.1
PASSED = "passed"
SAMPLES = 100  # of the server's memory
Timed = tuple[str, float]  # a verdict, and the seconds that it took


@dataclass(frozen=True)
class Answer:
    exercise: str
    name: str
    source: str
    stated: str  # PASSED, or the reasons for which `verify` lets it fail


@dataclass(frozen=True)
class Runner:
    connection: client.Connection
    process: psutil.Process
    said: str  # at its start

    def check(self, answer: Answer, learner: str) -> wire.CheckResult:
        request = wire.CheckRequest(
            version=version(), exercise=answer.exercise, source=answer.source
        )
        try:
            return client.ask(self.connection, request, wire.CheckResult, learner=learner)
        except client.Unavailable as error:
            return wire.CheckResult.not_run(str(error))

    def timed(self, answer: Answer, learner: str) -> Timed:
        start = time.perf_counter()
        return ending(self.check(answer, learner)), time.perf_counter() - start


@contextmanager
def started(*options: str) -> Iterator[Runner]:
    """`memclinic runner` in a process of its own, once it has warmed up."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "token")).write_text(token := secrets.token_hex(16))
        argv = [sys.executable, "-m", "memclinic", "runner", "--port", "0", "--state", folder]
        argv += ["--token-file", str(file), *options]
        with psutil.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
            try:
                said = "".join(itertools.takewhile("Ready.\n".__ne__, process.stdout))
                url = said.partition("listening at ")[2].split()[0]
                yield Runner(client.Connection(url, token), process, said)
            finally:
                process.terminate()
                process.communicate()


def ending(result: wire.CheckResult) -> str:
    return {"passed": PASSED, "failed": result.reason}.get(
        result.status, f"not run: {result.message}"
    )


def right_and_wrong(exercise: str) -> list[Answer]:
    written = lessons.read(catalogue.find(exercise).lesson).written[exercise]
    starter = written.starter
    if project := catalogue.find(exercise).project:  # its starter is an empty cell
        files = drawing.files_of(drawing.of_owner(project, drawing.Owner()))
        starter = packing.pack(packing.Packed(drawing.Owner(), packing.sources(files)))
    return [
        Answer(exercise, "solution", written.solution, PASSED),
        Answer(exercise, "starter", starter, written.fails),
    ]


def overhead(repeats: int) -> None:
    """Both sides end with the card in hand, and are timed in turns."""
    with started("--jobs", "1", "--no-warm") as runner:
        for answer in right_and_wrong("00-preview"):

            def local(answer: Answer = answer) -> None:
                cards.of_verdict(judge(catalogue.find(answer.exercise), answer.source))

            def remote(answer: Answer = answer) -> None:
                result = runner.check(answer, "learner")
                assert ending(result) in answer.stated.split("|"), result.message
                cards.of_verdict(result.verdict(catalogue.find(answer.exercise), answer.source))

            turns = [[measure.seconds(f, 1) for f in (local, remote)] for _ in range(1 + repeats)]
            here, there = map(statistics.median, zip(*turns[1:], strict=True))
            figures = f"{there:.3f} s against {here:.3f} s, {there - here:+.3f} s"
            measure.report(
                f"A remote check of {answer.exercise}'s {answer.name}",
                f"{figures} (target {ADDED_SECONDS} s more at most)",
                there - here < ADDED_SECONDS,
            )


def answers_of_a_room(wanted: list[str] | None, plugins: bool) -> list[Answer]:
    """The racy answers, and then each GPU exercise, with solutions and starters in turn."""
    chosen = catalogue.lessons(wanted)
    working = {row["need"] for row in doctor.rows() if row["present"]}
    able = [
        exercise.id
        for exercise in catalogue.exercises().values()
        if {"gpu", "engine"} & set(exercise.needs)
        and exercise.lesson in chosen
        and (plugins or editions.CPP not in exercise.needs)
        and working.issuperset(doctor.needs_for(exercise))
    ]
    if not able:
        sys.exit("Not run. This machine can run none of the GPU exercises.")
    answers = []
    for exercise, name in (attempt.split("/") for attempt in RACES.values()):
        if exercise in able:
            source = (lessons.attempts_folder(catalogue.find(exercise)) / f"{name}.py").read_text()
            answers.append(Answer(exercise, name, source, STATED_REASON.findall(source)[0]))
    pairs = list(map(right_and_wrong, able))
    others = [pair[(n + side) % 2] for side in (0, 1) for n, pair in enumerate(pairs)]
    return [*answers, *itertools.islice(itertools.cycle(others), LEARNERS - len(answers))]


def at_once(runner: Runner, answers: list[Answer]) -> list[Timed]:
    with ThreadPoolExecutor(len(answers)) as pool:
        return list(pool.map(runner.timed, answers, [secrets.token_hex(8) for _ in answers]))


def room(wanted: list[str] | None, rounds: int, options: list[str]) -> None:
    """Thirty places cannot hold every exercise, so the answers that need TensorRT in C++ are left out once."""
    quick, whole = (answers_of_a_room(wanted, plugins) for plugins in (False, True))
    rooms = {"Without lesson 14": quick} | ({"With lesson 14": whole} if whole != quick else {})
    began = time.perf_counter()
    with started(*options) as runner:
        print(runner.said.partition("\n\n")[0])
        print(f"It was ready after {time.perf_counter() - began:.0f} s.", flush=True)

        @cache
        def alone(answer: Answer) -> Timed:
            verdict, seconds = runner.timed(answer, "learner")
            print(
                f"{answer.exercise} {answer.name}: alone {verdict} in {seconds:.1f} s", flush=True
            )
            return verdict, seconds

        for name, answers in rooms.items():
            before = list(map(alone, answers))
            verdicts = [verdict for verdict, _ in before]
            judged = sum(not verdict.startswith("not run") for verdict in verdicts)
            figures = f"{judged} of {LEARNERS} judged, {verdicts.count(PASSED)} of them passed"
            figures += f", in {sum(seconds for _, seconds in before):.0f} s"
            measure.report(f"{name}, alone", figures, judged == LEARNERS)
            for _ in range(rounds):
                compare(name, answers, before, at_once(runner, answers))


def compare(name: str, answers: list[Answer], alone: list[Timed], together: list[Timed]) -> None:
    same = 0
    for answer, (before, _), (verdict, seconds) in zip(answers, alone, together, strict=True):
        same += verdict == before
        print(f"{answer.exercise} {answer.name}: together {verdict} at {seconds:.1f} s")
    measure.report(f"{name}, verdicts as alone", f"{same} of {LEARNERS}", same == LEARNERS)
    times = [seconds for _, seconds in together]
    figures = (
        f"{max(times):.1f} s, the median {statistics.median(times):.1f} s (target {ROOM_SECONDS} s)"
    )
    measure.report(f"{name}, the last verdict", figures, max(times) <= ROOM_SECONDS)


def crowd(clients: int, seconds: float, options: list[str]) -> None:
    """Each client sends its next answer as soon as it has a verdict. No two have the same text."""
    pair = right_and_wrong("00-preview")

    def learner(number: int) -> list[bool]:
        arrived: list[bool] = []
        begun.wait()
        while time.monotonic() < end:
            mark = f"mark-{number}-{len(arrived)}."
            model = pair[(number + len(arrived)) % 10 == 0]
            answer = Answer(model.exercise, "", f"{model.source}\nprint({mark!r})", model.stated)
            result = runner.check(answer, f"learner-{number}")
            arrived.append(
                ending(result) in answer.stated.split("|") and mark in result.run.run().printed
            )
            if not arrived[-1]:
                print(f"Lost: {result.message}", flush=True)
                time.sleep(1)
        return arrived

    with started(*options) as runner, ThreadPoolExecutor(clients) as pool:
        for answer in pair:  # or every thread would do the client's one-time work, all at once
            runner.check(answer, "first")
        begun = threading.Event()
        futures = [pool.submit(learner, number) for number in range(clients)]
        end, samples = time.monotonic() + seconds, []
        begun.set()
        for _ in range(SAMPLES):
            samples.append(runner.process.memory_info().rss)
            time.sleep(max(0, end - time.monotonic()) / (SAMPLES + 1 - len(samples)))
        outcomes = [future.result() for future in futures]
    counts, lost = list(map(len, outcomes)), sum(each.count(False) for each in outcomes)
    figures = f"{lost} of {sum(counts)}; each client had {min(counts)} to {max(counts)} verdicts"
    measure.report(
        f"Requests lost with {clients} clients for {seconds:g} s",
        figures,
        lost == 0 and min(counts) > 0,
    )
    fifths = list(map(statistics.median, numpy.array_split(samples, 5)))
    figures = ", ".join(f"{size / 2**20:.0f}" for size in fifths)
    measure.report(
        "The server's memory in each fifth of that time",
        f"{figures} MB (target: the last at most {GROWTH} times the second)",
        fifths[-1] <= GROWTH * fifths[1],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "room", "crowd"])
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--lessons", type=lambda text: text.split(","))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=600)
    given, for_the_runner = parser.parse_known_args()
    if given.what == "overhead":
        overhead(given.repeats)
    elif given.what == "room":
        room(given.lessons, given.rounds, for_the_runner)
    else:
        crowd(given.clients, given.seconds, for_the_runner)
    measure.finish()


if __name__ == "__main__":
    main()

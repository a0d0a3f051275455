"""Builds a case's project once, and plays its scenarios in several processes."""

import tempfile
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from memclinic.running import channel, machine
from memclinic.running.build import builds, inspection
from memclinic.running.drivers import Driver
from memclinic.running.execution import execute
from memclinic.running.readings import GARBLED, MISREADINGS, interpret
from memclinic.running.records import SUFFIXES, Program, Run, Sources, default_limits
from memclinic.running.reports import scenarios
from memclinic.running.reports.faults import Fault
from memclinic.running.supervision.crews import crew
from memclinic.running.supervision.processes import Ending, Limits, fork_server

PROCESSES_AT_ONCE = 2  # of a project's scenarios
PLAYER = Path(__file__).parent / "child" / "player.py"


def run_project(program: Program, project: Sources, folder: Path, announce: builds.Announce) -> Run:
    root, out = folder / scenarios.ROOT, folder / "built"
    driver = folder / f"{scenarios.DRIVER}{SUFFIXES[program.language]}"
    out.mkdir()
    driver.write_text(project.scenarios, encoding="utf-8")
    for name, text in project.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8", errors="replace")
    if fault := scenarios.syntax_error(project.files):
        return Run(fault)
    if project.builder:
        inspection.refuse_includes(project.files)
        with ThreadPoolExecutor(1) as meanwhile:
            if not program.is_native and not program.edition:  # importing torch takes seconds too
                meanwhile.submit(fork_server().start, builds.guard_library())
            if failure := import_module(project.builder).build(root, driver, out, announce):
                return Run(scenarios.build_error(failure, project.files))
            inspection.inspect(out.rglob("*.o"), project.files)
    executable = out / "program" if program.is_native else None
    limits = program.limits or default_limits(program.language, program.needs)
    player = Driver(PLAYER.name, PLAYER.read_text(encoding="utf-8"), "play")

    def play(names: tuple[str, ...]) -> dict[str, Run]:
        own = Path(tempfile.mkdtemp(dir=folder))
        played = replace(program, driver=player, arguments=names)
        ending, sent = execute(played, own, executable, limits, [folder, out, root])
        try:
            return _by_scenario(played, project, ending, sent, executable, limits)
        except MISREADINGS:
            return dict.fromkeys(names or [""], Run(Fault("garbled", GARBLED, log=ending.output)))

    if missing := machine.lacking(program.needs):
        # Importing a project compiles its kernels. Any other error may be the GPU's absence.
        has_kernels = not executable and any(name.endswith(".cu") for name in project.files)
        loaded = play(())[""] if has_kernels and not machine.lacking(["nvrtc"]) else Run()
        return Run(loaded.fault) if loaded.outcome == "compile-error" else Run(not_run=missing)
    with crew(PROCESSES_AT_ONCE) as pool:
        runs = dict(ChainMap(*pool.map(play, project.processes)))
    return Run(scenarios=runs, tampered=max((run.tampered for run in runs.values()), default=""))


def _by_scenario(
    program: Program,
    project: Sources,
    ending: Ending,
    events: list[channel.Event],
    executable: Path | None,
    limits: Limits,
) -> dict[str, Run]:
    """The way that the process ended belongs to the last scenario that began."""
    whole, runs = interpret(program, ending, events, None, limits), {}
    if whole.tampered:
        return dict.fromkeys(program.arguments or [""], whole)
    parts = scenarios.split(events, program.arguments or [""])
    for name, own in parts.items():
        seen = interpret(program, ending, own, None, limits, diagnose=False)
        runs[name] = replace(seen, output=[], guard_proved=whole.guard_proved, caveat=whole.caveat)
    fault = whole.fault and scenarios.as_symptom(whole.fault, own, project.files, executable)
    return runs | {name: replace(runs[name], fault=fault, output=whole.output)}

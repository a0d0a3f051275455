"""What this machine and its runner can run, in the terminal or in a notebook."""

from importlib import import_module

from memclinic.checks import canaries, catalogue
from memclinic.checks.exercise import Exercise
from memclinic.checks.needs import lacks_for as lacks_for
from memclinic.checks.needs import needs_for as needs_for
from memclinic.checks.remote.routing import Route
from memclinic.running import editions, machine, programs
from memclinic.running.build import builds, extensions


def _tried(need: str) -> machine.Finding:
    """A GPU or a TensorRT that is installed counts only once its canary has run."""
    found = machine.find(need)
    if not found.present or need not in editions.CANDIDATES:
        return found
    if need == editions.CPP and machine.lacking(["gpu", "nvcc"]):  # their own lines say so
        return found
    try:
        proved = canaries.prove(need, programs.run)
    except canaries.Unproved as error:
        return machine.Finding(False, found.detail, f"{canaries.UNPROVED}. {error}")
    return machine.Finding(True, f"{found.detail} (tried with version {proved.version})")


def rows() -> list[dict[str, object]]:
    findings = {need: _tried(need) for need in machine.NEEDS}
    route = Route()
    return [
        {"need": need, "present": f.present, "detail": f.detail, "remedy": f.remedy}
        | ({"on_runner": route.runner_can([need])} if route.has_runner else {})
        for need, f in findings.items()
    ]


def can_run(exercise: Exercise) -> bool:
    return not lacks_for(exercise)


def _line(finding: machine.Finding, on_runner: bool) -> str:
    if finding.present:
        return f"yes  {finding.detail}"
    return f"no   {finding.detail}. {'The runner has it.' if on_runner else finding.remedy}"


def report() -> str:
    findings, route = {need: _tried(need) for need in machine.NEEDS}, Route()
    lines = [_line(finding, route.runner_can([need])) for need, finding in findings.items()]
    if system := machine.unfit_system():  # then they are all alike
        lines = [_line(system, bool(route.about))]
    every = list(catalogue.exercises().values())
    possible = [e for e in every if can_run(e) and all(findings[n].present for n in needs_for(e))]
    lines += ["", f"This machine can check {_count(possible, every)}."]
    if route.connection and route.about:
        both = [e for e in every if e in possible or route.runner_can(needs_for(e))]
        lines.append(
            f"With the runner at {route.connection.url}, it can check {_count(both, every)}."
        )
        lines.append(f"The runner has: {route.about.hardware}.")
        if route.about.lacking:
            lines.append(f"The runner lacks: {', '.join(route.about.lacking)}.")
    return "\n".join(lines + route.troubles)


def _count(some: list[Exercise], every: list[Exercise]) -> str:
    points = f"{sum(e.points for e in some)} of {sum(e.points for e in every)} points"
    return f"{len(some)} of {len(every)} exercises, worth {points}"


def warm() -> None:
    """Do the slow, one-time builds now."""
    import_module("matplotlib.font_manager")  # which lists the machine's fonts on first use
    if not machine.lacking(["compiler"]):
        builds.warm()
    if not machine.lacking(["compiler", "pybind11"]):
        extensions.prepare()

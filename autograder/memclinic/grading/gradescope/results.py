"""Gradescope's results.json. It has no word for pending, so a pending exercise gets no score at all."""

from collections.abc import Mapping
from typing import Any

from memclinic.grading.gradescope.assignment import Assignment
from memclinic.grading.jobs import Outcome

PENDING = "PENDING"


def of(work: Assignment, outcomes: Mapping[str, Outcome], notes: list[str]) -> dict[str, Any]:
    tests = [_test(name, most, outcomes[name]) for name, most in work.points.items()]
    pending = [name for name in work.points if outcomes[name].status == "not_run"]
    lines = list(notes)
    if work.by_hand:
        lines.append(f"Your instructor marks these by hand: {', '.join(work.by_hand)}.")
    results = {"tests": tests, "output_format": "text", "extra_data": {"pending": pending}}
    if not pending:
        return results | {"score": sum(t["score"] for t in tests), "output": "\n".join(lines)}
    lead = (
        f"{PENDING}: there is no total yet. {_points(sum(work.points[name] for name in pending))} "
        f"could not be decided here ({', '.join(pending)}). That is neither a pass nor a zero."
    )
    # With any hidden test, Gradescope shows the student no total, which here would be too low.
    tests.append(
        {
            "name": f"{PENDING}: do not publish this total",
            "output": "\n".join(f"{name}: {for_instructor(outcomes[name])}" for name in pending),
            "status": "failed",
            "visibility": "hidden",
        }
    )
    return results | {"output": "\n".join([lead, *lines])}


def _test(name: str, most: float, outcome: Outcome) -> dict[str, Any]:
    if (score := outcome.score(most)) is None:
        return {"name": f"{name}: {PENDING}, worth {_points(most)}", "output": outcome.notice}
    fields = {"name": name, "status": outcome.status, "output": outcome.notice}
    return fields | {"score": score, "max_score": most}


def for_instructor(outcome: Outcome) -> str:
    if outcome.held:
        return f"Held for you to look at. {outcome.held}"
    return f"{outcome.notice} {outcome.confidential}".strip()


def _points(number: float) -> str:
    return f"{number:g} point" if number == 1 else f"{number:g} points"

"""The late penalty that the course's own plugin gives, within the bounds that nbgrader sets."""

from functools import lru_cache
from typing import Any

from nbgrader.preprocessors import AssignLatePenalties

from memclinic.grading.layout import Course


def penalty(course: Course, student: str, score: float, seconds_late: float) -> float | None:
    if not seconds_late:
        return None
    found = _plugin(course).late_submission_penalty(student, score, seconds_late)
    return None if found is None else min(max(found, 0), score)


@lru_cache(1)
def _plugin(course: Course) -> Any:
    step = AssignLatePenalties(config=course.config)
    step.init_plugin()
    return step.plugin_inst

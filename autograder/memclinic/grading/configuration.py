"""How a stock nbgrader is made to grade this course. Formgrader reads the same settings."""

from typing import Any

from memclinic.grading.preprocessors import FlagNotRun, JudgeAnswers


def configure(config: Any) -> None:
    # source/ holds the starters, which ClearSolutions would replace with empty stubs.
    config.GenerateAssignment.preprocessors = _stock(
        "IncludeHeaderFooter",
        "LockCells",
        "ClearOutput",
        "CheckCellMetadata",
        "ComputeChecksums",
        "SaveCells",
        "CheckCellMetadata",
    )
    config.Autograde.autograde_preprocessors = [
        JudgeAnswers,
        *_stock("SaveAutoGrades"),
        FlagNotRun,
        *_stock("AssignLatePenalties", "CheckCellMetadata"),
    ]
    # Validate runs the whole notebook, and the first C++ cell on a machine builds headers.
    config.Execute.timeout = 600


def _stock(*names: str) -> list[str]:
    return [f"nbgrader.preprocessors.{name}" for name in names]

"""How a stock nbgrader is made to grade this course. Formgrader reads the same settings."""

from typing import Any

OURS = "memclinic.grading.preprocessors"


def configure(config: Any) -> None:
    # source/ holds the starters, which ClearSolutions would replace with empty stubs.
    config.GenerateAssignment.preprocessors = [
        *_stock("IncludeHeaderFooter", "LockCells"),
        f"{OURS}.ClearMarkedSolutions",
        *_stock("ClearOutput", "CheckCellMetadata", "ComputeChecksums", "SaveCells"),
        *_stock("ClearHiddenTests", "ClearMarkScheme", "ComputeChecksums", "CheckCellMetadata"),
    ]
    config.Autograde.pre_convert_hook = f"{OURS}.expect_one_notebook"
    config.Autograde.exporter_class = f"{OURS}.InstructorsCopy"
    config.Autograde.sanitize_preprocessors = []
    config.Autograde.autograde_preprocessors = [f"{OURS}.JudgeAnswers"]
    config.GenerateFeedback.preprocessors = [
        f"{OURS}.HideAdvice",
        *_stock("GetGrades"),
        "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
    ]
    config.ExportApp.plugin_class = "memclinic.grading.export.PlainExport"
    # Validate runs the whole notebook, and the first C++ cell on a machine builds headers.
    config.Execute.timeout = 600


def _stock(*names: str) -> list[str]:
    return [f"nbgrader.preprocessors.{name}" for name in names]

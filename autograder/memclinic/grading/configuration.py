"""How a stock nbgrader is made to grade this course. Formgrader reads the same settings."""

from typing import Any

from memclinic.learner import validation

OURS = "memclinic.grading"


def configure(config: Any) -> None:
    config.GenerateAssignment.exporter_class = f"{OURS}.release.AllOrNothing"
    config.GenerateAssignment.preprocessors = [
        *_stock("IncludeHeaderFooter", "LockCells"),
        f"{OURS}.blanks.ClearModelAnswers",
        *_stock("ClearOutput", "CheckCellMetadata"),
        f"{OURS}.blanks.NoteUnrunTests",
        f"{OURS}.blanks.StateWorth",
        *_stock("ClearHiddenTests", "ClearMarkScheme", "ComputeChecksums", "CheckCellMetadata"),
        f"{OURS}.blanks.ClearRemains",
    ]
    config.Autograde.pre_convert_hook = f"{OURS}.preprocessors.expect_one_notebook"
    config.Autograde.exporter_class = f"{OURS}.preprocessors.InstructorsCopy"
    config.Autograde.sanitize_preprocessors = []
    config.Autograde.autograde_preprocessors = [f"{OURS}.preprocessors.JudgeAnswers"]
    config.GenerateFeedback.preprocessors = [
        f"{OURS}.preprocessors.HideAdvice",
        *_stock("GetGrades"),
        "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
    ]
    config.ExchangeFactory.release_assignment = f"{OURS}.exchange.ReleaseAssignment"
    config.ExchangeFactory.collect = f"{OURS}.exchange.Collect"
    config.ExchangeFactory.release_feedback = f"{OURS}.exchange.ReleaseFeedback"
    config.ExportApp.plugin_class = f"{OURS}.export.PlainExport"
    config.Execute.timeout = validation.SECONDS
    config.Validator.failed_warning = validation.FAILED


def _stock(*names: str) -> list[str]:
    return [f"nbgrader.preprocessors.{name}" for name in names]

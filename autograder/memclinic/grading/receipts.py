"""The two files by which nbgrader tells which submission a graded notebook or a page is for."""

from pathlib import Path

from memclinic import storage
from memclinic.grading import submissions
from memclinic.grading.layout import Course
from memclinic.grading.submissions import TIMESTAMP, Submission

SECRET = "submission_secret.txt"  # the exchange names a student's feedback by it


def secret_in(folder: Path) -> str:
    path = folder / SECRET
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open(encoding="ascii", errors="replace") as file:
        return file.read(1000)


def write(course: Course, work: Submission, path: Path, text: str) -> None:
    """Write what was made from a submission. It never lies beside the receipts of another."""
    wanted = {
        TIMESTAMP: submissions.format_timestamp(work.timestamp) if work.timestamp else "",
        SECRET: secret_in(course.submitted / work.student / work.lesson),
    }
    for name, content in wanted.items():
        receipt = path.with_name(name)
        if content != (receipt.read_text(errors="replace") if receipt.is_file() else ""):
            path.unlink(missing_ok=True)
            receipt.unlink(missing_ok=True)
            if content:
                storage.write(receipt, content)
    storage.write(path, text)

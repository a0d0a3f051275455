"""The visible sheets of an .xlsx workbook as text, within limits."""

import io
import re
import warnings
import zipfile
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

from memclinic.errors import UnusableInput
from memclinic.running.supervision.processes import MB

MOST_UNPACKED = 30 * MB
MOST_SHEETS, MOST_ROWS, MOST_COLUMNS = 50, 50_000, 200
MOST_DIGITS = 15  # a spreadsheet keeps no more of a number
DATE = "(a date)"  # what was typed there is lost


def sheets(path: Path, content: bytes) -> list[list[tuple[str, list[str]]]]:
    """Each sheet's rows that are not empty, with their places."""
    import openpyxl

    try:
        _check_size(path, content)
        with warnings.catch_warnings(action="ignore"):  # of styles and the like, which are not read
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
            with closing(book):
                return _read(path, [s for s in book.worksheets if s.sheet_state == "visible"])
    except UnusableInput:
        raise
    except Exception:  # openpyxl passes on whatever a damaged part makes its parsers raise
        raise UnusableInput(
            f"{path} is not an .xlsx workbook, or is damaged. Save it again as .xlsx or CSV."
        ) from None


def _check_size(path: Path, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MOST_UNPACKED:
            raise UnusableInput(
                f"{path} unpacks to over {MOST_UNPACKED // MB} MB. Save the class list as CSV."
            )
        for part in parts:  # reading it whole would unpack all, whatever size it declares
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            with archive.open(part) as file:
                file.read(part.file_size + 1)


def _read(path: Path, visible: list[Any]) -> list[list[tuple[str, list[str]]]]:
    too_large = UnusableInput(
        f"{path} has over {MOST_SHEETS} sheets or {MOST_ROWS:,} rows. Save the class list as CSV."
    )
    if len(visible) > MOST_SHEETS:
        raise too_large
    found, seen = [], 0
    for sheet in visible:
        sheet.reset_dimensions()  # many programs declare them wrongly
        rows = []
        for number, row in enumerate(sheet.iter_rows(max_col=MOST_COLUMNS), 1):
            if (seen := seen + 1) > MOST_ROWS:
                raise too_large
            if filled := [n for n, cell in enumerate(row) if cell.value is not None]:
                texts = [_text(cell) for cell in row[: filled[-1] + 1]]
                # A note beside the table is in a column of its own, and so breaks no row.
                texts += [""] * (MOST_COLUMNS - len(texts))
                rows.append((f"sheet {sheet.title!r}, row {number}", texts))
        found.append(rows)
    return found


def _text(cell: Any) -> str:
    """As the spreadsheet shows it, where that matters for an ID."""
    value = cell.value
    if isinstance(value, date):
        return DATE
    if not isinstance(value, int | float):
        return "" if value is None else " ".join(str(value)[:1000].splitlines())
    if abs(value) >= 10**MOST_DIGITS:
        return f"{value:.5E}"
    if value != int(value):
        return str(value)
    zeros = re.fullmatch("0{1,30}", cell.number_format or "")
    return str(int(value)).zfill(len(zeros[0]) if zeros else 0)

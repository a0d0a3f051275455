"""Tables as people really save them, and CSV that a spreadsheet can safely open."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from memclinic.errors import UnusableInput
from memclinic.grading import workbooks
from memclinic.running.supervision.processes import MB
from memclinic.text import decode

MOST_BYTES = 20 * MB
MOST_TITLE_ROWS = 50
DELIMITERS = ",;\t|"
END = "end"  # a last row of our own, which a quotation that is left open swallows
FENCE = re.compile(r"^[ \t]*+(?:```|~~~).*$", re.M)
RULE = re.compile(r"(?::?-{3,}:?)?")  # a cell under the header of a Markdown table

Rows = list[tuple[str, list[str]]]  # each with its place, such as "line 3"


def folded(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if c.isalnum())


def read(path: Path, columns: Mapping[str, str]) -> list[tuple[str, dict[str, str]]]:
    """Each row under the header, with its place. `columns` maps folded headings to field names.

    Of a workbook, the sheet with most of these columns is read, and any other with the same ones.
    """
    raw = _content(path)
    is_workbook = raw.startswith(b"PK\x03\x04")
    tables = workbooks.sheets(path, raw) if is_workbook else [_csv(path, raw, columns)]
    headed = [_from_header(rows, columns) for rows in tables]
    kinds = [_known(rows[0][1], columns) if rows else set() for rows in headed]
    if not (best := max(kinds, key=len, default=None)):
        raise UnusableInput(
            f"{path} has no header row. It needs a column such as ID, Username or Email."
        )
    chosen = (rows for rows, kind in zip(headed, kinds, strict=True) if kind == best)
    return [record for rows in chosen for record in _records(path, rows, columns)]


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UnusableInput(f"{path}: {error.strerror}.") from None
    if len(raw) > MOST_BYTES:
        raise UnusableInput(f"{path} is over {MOST_BYTES // MB} MB.")
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnusableInput(
            f"{path} is an .xls workbook, or has a password. Save it as .xlsx or CSV, with none."
        )
    return raw


def _csv(path: Path, raw: bytes, columns: Mapping[str, str]) -> Rows:
    csv.field_size_limit(2 * MOST_BYTES)  # a worksheet can hold what students typed in
    text = re.sub(r"\r+\n?", "\n", decode(raw))
    parts = FENCE.split(text)
    # A fence below the header is in someone's cell, or is the end of one whose start was lost.
    if len(parts) > 1 and not any(_fit(parts[0], each, columns)[0] for each in DELIMITERS):
        text = "".join(part if n % 2 else "\n" * part.count("\n") for n, part in enumerate(parts))
    delimiter = max(DELIMITERS, key=lambda each: _fit(text, each, columns))
    rows = list(islice(_split(f"{text}\n{END}", delimiter), workbooks.MOST_ROWS + 2))
    if len(rows) > workbooks.MOST_ROWS + 1:
        raise UnusableInput(f"{path} has over {workbooks.MOST_ROWS:,} rows.")
    if rows.pop()[1] != [END]:
        where = f" after {rows[-1][0]}" if rows else ""
        raise UnusableInput(f"{path}: a quotation{where} never ends. Check its quotes.")
    return rows


def _split(text: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = (row for row in reader if any(row) and not (len(row) == 1 and FENCE.fullmatch(row[0])))
    return ((f"line {reader.line_num}", row) for row in rows)


def _fit(text: str, delimiter: str, columns: Mapping[str, str]) -> tuple[int, int]:
    rows = _from_header(list(islice(_split(text, delimiter), MOST_TITLE_ROWS)), columns)
    return (len(_known(rows[0][1], columns)), len(rows[0][1])) if rows else (0, 0)


def _known(row: list[str], columns: Mapping[str, str]) -> set[str]:
    headings = (folded(cell[:100]) for cell in row[: workbooks.MOST_COLUMNS])
    return {columns[heading] for heading in headings if heading in columns}


def _from_header(rows: Rows, columns: Mapping[str, str]) -> Rows:
    fits = [(len(_known(row, columns)), len(row)) for _, row in rows[:MOST_TITLE_ROWS]]
    best = max(fits, default=(0, 0))
    return rows[fits.index(best) :] if best[0] else []


def _records(
    path: Path, rows: Rows, columns: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, str]]]:
    header, width = rows[0][1][: workbooks.MOST_COLUMNS], len(rows[0][1])
    names = [columns.get(folded(heading[:100])) for heading in header]
    for place, row in rows[1:]:
        cells = [(name, _value(cell)) for name, cell in zip(names, row, strict=False) if name]
        if _value("".join(row[width:])) or any("\n" in cell for _, cell in cells):
            raise UnusableInput(f"{path}, {place}: it does not fit the header. Check its quotes.")
        repeats = len(cells) > 1 and all(columns.get(folded(c[:100])) == n for n, c in cells)
        if row != header and not repeats and not all(RULE.fullmatch(c) for _, c in cells):
            yield place, {name: cell for name, cell in reversed(cells) if cell}


def _value(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell[:1000]).strip().strip("\0\x1a\u200b\ufeff")
    text = re.sub(r"[^\S\n]+", " ", text)  # such as the spaces of a web page, which do not break
    return re.sub(r'^="(.*)"$', r"\1", text)  # how exports keep an id's leading zeros


def write(rows: Iterable[Iterable[Any]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([_inert(cell) for cell in row] for row in rows)
    return out.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that begins as a formula does, unless an apostrophe comes first."""
    is_formula = isinstance(cell, str) and cell != "-" and re.match(r"\s*[=+\-@]|[\t\r]", cell)
    return f"'{cell}" if is_formula else cell

"""The one place where a user's bytes become text."""

import json
import tokenize
from contextlib import suppress
from pathlib import Path


def decode(content: bytes) -> str:
    """Reads Unicode in any of its encodings, and what Windows programs save."""
    from bs4.dammit import UnicodeDammit  # slow to import, and most commands read no such file

    if not content:  # the library would log that it could not be decoded
        return ""
    encodings = [json.detect_encoding(content), "windows-1252", "latin-1"]
    return UnicodeDammit(content, user_encodings=encodings).unicode_markup or ""


def read_source(path: Path) -> str:
    """A program's text. Python source says its own encoding."""
    if path.suffix == ".py":
        # One that is not in the encoding that it says is still run, as any other text is read.
        with suppress(SyntaxError, UnicodeDecodeError), tokenize.open(path) as file:
            return file.read()
    return decode(path.read_bytes())

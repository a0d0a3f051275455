"""The two formats that cross between parent and child.

Events, child to parent: a file of JSON objects, one a line. An event with `"bytes": n` is followed
by n raw bytes. Standard output and error carry nothing that is judged.

In a check, each line begins with a seal: eight hexadecimal digits, the CRC-32 of the whole event,
started from a key. The child takes the key out of its environment before the answer runs. That
tells our events from those that an answer writes itself, unless it searches its memory for the key.

Inputs, parent to child: a file per array, holding `DTYPE NDIM SIZE...`, a newline and the elements.
"""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

Event = dict[str, Any]
PLACE_MARK = "\x1e"  # printed where a picture belongs among the output
KEY, SEAL_DIGITS = "CLINIC_KEY", 8
FORGED = "It wrote to the file through which the check reports."

_path, _key = "", 0


def connect() -> None:
    """The first thing that a child does. The guard, once it has read the key too, removes it."""
    global _path, _key
    _path, _key = os.environ["CLINIC_CHANNEL"], int(os.environ.get(KEY, 0))


def _seal(event: bytes, key: int) -> bytes:
    return b"%08x" % zlib.crc32(event, key) if key else b""


def send(event: str, payload: bytes = b"", **fields: Any) -> None:
    line = json.dumps({"event": event, "bytes": len(payload), **fields}).encode()
    whole = line + b"\n" + payload
    with open(_path, "ab") as file:
        file.write(_seal(whole, _key) + whole)


def stop(event: str, **fields: Any) -> NoReturn:
    """End the child with this event. There is no exception, which the answer could catch."""
    try:
        send(event, **fields)
    finally:
        os._exit(1)


def send_array(event: str, name: str, array: np.ndarray) -> None:
    send(event, array.tobytes(), name=name, dtype=array.dtype.name, shape=array.shape)


def read_events(data: bytes, key: int = 0) -> list[Event]:
    """Every whole event. A child can die in the middle of one."""
    events: list[Event] = []
    position = 0
    while (end := data.find(b"\n", position)) >= 0:
        began, start = position, position + SEAL_DIGITS * (bool(key) and data[position] != ord("{"))
        try:
            event = json.loads(data[start:end].decode(errors="replace"))
            position = end + 1 + max(event.get("bytes", 0), 0)
            if position > len(data):
                break
            if data[began:start] != _seal(data[start:position], key):
                return [*events, {"event": "tampered", "how": FORGED}]
            events.append(
                {**event, "event": str(event["event"]), "payload": data[end + 1 : position]}
            )
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            break
    return events


def array_of(event: Event) -> np.ndarray:
    return np.frombuffer(event["payload"], dtype=event["dtype"]).reshape(event["shape"])


def write_inputs(folder: Path, inputs: Mapping[str, Any]) -> None:
    folder.mkdir()
    for name, value in inputs.items():
        array = np.asarray(value)
        header = " ".join(map(str, (array.dtype.name, array.ndim, *array.shape)))
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(header.encode() + b"\n" + array.tobytes())


def read_inputs() -> dict[str, np.ndarray]:
    inputs = {}
    for path in Path(os.environ["CLINIC_INPUTS"]).glob("*"):
        if path.is_dir():  # a scenario's own inputs
            continue
        header, _, elements = path.read_bytes().partition(b"\n")
        dtype, _, *shape = header.decode().split()
        inputs[path.name] = np.frombuffer(elements, dtype).reshape([int(n) for n in shape]).copy()
    return inputs

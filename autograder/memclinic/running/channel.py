"""The two formats that cross between parent and child.

Events, child to parent: a file of JSON objects, one a line. An event with `"bytes": n` is followed
by n raw bytes. Standard output and error carry nothing that is judged.

Inputs, parent to child: a file per array, holding `DTYPE NDIM SIZE...`, a newline and the elements.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

Event = dict[str, Any]
PLACE_MARK = "\x1e"  # printed where a picture belongs among the output


def send(event: str, payload: bytes = b"", **fields: Any) -> None:
    line = json.dumps({"event": event, "bytes": len(payload), **fields}).encode()
    with open(os.environ["CLINIC_CHANNEL"], "ab") as file:
        file.write(line + b"\n" + payload)


def send_array(event: str, name: str, array: np.ndarray) -> None:
    send(event, array.tobytes(), name=name, dtype=array.dtype.name, shape=array.shape)


def read_events(data: bytes) -> list[Event]:
    """Every whole event. A child can die in the middle of one."""
    events, position = [], 0
    while (end := data.find(b"\n", position)) >= 0:
        try:
            event = json.loads(data[position:end].decode(errors="replace"))
            position = end + 1 + max(event.get("bytes", 0), 0)
            if position > len(data):
                break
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

"""Uses the trainer as its README describes, and reports what happened."""

import gc
import multiprocessing
import os
import struct
import sys
import tempfile
from pathlib import Path

import clipcodec
import numpy as np
import torch
from trainer.__main__ import main
from trainer.dataset import DriveDataset
from trainer.loading import BatchSource
from trainer.model import SteeringModel
from trainer.options import Options
from trainer.recordings import angle_ranges
from trainer.training import fit_model, mean_error

from memclinic import MemoryHazard, watch
from memclinic.running.child import probe

BATCH, WORKERS = 4, 2


def _new_file(suffix: str) -> str:
    return str(Path(tempfile.mkdtemp(dir="."), f"input{suffix}"))


def _write_clip(frames: np.ndarray, angles: np.ndarray, path: str = "") -> str:
    path = path or _new_file(".clip")
    header = struct.pack("<4s3I", b"R101", *frames.shape[:3])
    Path(path).write_bytes(header + angles.tobytes() + frames.tobytes())
    return path


def _source(paths: list[str], workers: int = 0, **options: object) -> BatchSource:
    return BatchSource(DriveDataset(paths, Options(**options)), BATCH, workers)


def _record_epoch(name: str, batches: BatchSource, number: int) -> None:
    kept = list(batches.epoch(number))
    probe.record(f"{name}images of epoch {number}", torch.cat([batch[0] for batch in kept]))
    probe.record(f"{name}steering of epoch {number}", torch.cat([batch[1] for batch in kept]))


def _count_blocks(path: str, least: int, **options: object) -> None:
    probe.step("counting the blocks that samples allocate")
    dataset = DriveDataset([path], Options(**options))
    before = probe.allocations(least)
    for index in range(len(dataset)):
        dataset[index]
    probe.value("blocks a sample", (probe.allocations(least) - before) / len(dataset))


def _children() -> set[int | None]:
    return {child.pid for child in multiprocessing.active_children()}


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def everyday(frames: np.ndarray, angles: np.ndarray, crop: np.ndarray) -> None:
    paths = [_write_clip(*clip) for clip in zip(frames, angles, strict=True)]
    probe.step("decoding a frame with the extension")
    clip = clipcodec.ClipReader(paths[0])
    probe.record("frame", clip.frame(2))
    probe.record("angles", clip.angles())
    probe.step("loading batches with --crop")
    _record_epoch("cropped ", _source(paths, crop=tuple(crop.tolist())), 0)
    probe.step("loading batches with --shrink --jitter --mirror")
    _record_epoch("", _source(paths, shrink=True, jitter=True, mirror=True), 1)
    probe.step("running `train --shrink --epochs 2`")
    sys.argv[1:] = ["train", *paths, "--shrink", "--epochs", "2", "--batch", str(BATCH)]
    main()
    probe.record("weights", torch.load("model.pt")["weight"])


def summary(angles: np.ndarray) -> None:
    paths = [_write_clip(np.zeros((len(log), 1, 1, 3), np.uint8), log) for log in angles]
    probe.step("summarising three clips")
    gc.collect()
    files = len(os.listdir("/proc/self/fd"))
    probe.record("ranges", np.array(angle_ranges(paths), np.float64))
    resident = _resident_bytes()
    for _ in range(10):
        angle_ranges(paths)
    gc.collect()
    probe.value("left open", len(os.listdir("/proc/self/fd")) - files)
    probe.value("growth", _resident_bytes() - resident)


def window(frames: np.ndarray, angles: np.ndarray, crop: np.ndarray) -> None:
    path, rectangle = _write_clip(frames, angles), tuple(crop.tolist())
    probe.step("loading batches with --crop and --shrink")
    _record_epoch("", _source([path], crop=rectangle, shrink=True), 0)
    _count_blocks(path, int(3 * crop[2] * crop[3]), crop=rectangle, shrink=True)


def smudged(frames: np.ndarray, angles: np.ndarray) -> None:
    path = _write_clip(frames, angles)
    probe.step("loading batches with --smudge")
    _record_epoch("", _source([path], smudge=True), 0)
    _count_blocks(path, frames[0].nbytes, smudge=True)


def still(frames: np.ndarray, angles: np.ndarray) -> None:
    path = _write_clip(frames, angles)
    probe.step("loading batches with --skip-still")
    before = probe.live_bytes(frames[0].nbytes)
    probe.peak_bytes(frames[0].nbytes)
    batches = _source([path], skip_still=True)
    probe.value("peak", probe.peak_bytes(frames[0].nbytes) - before)
    _record_epoch("", batches, 0)
    _count_blocks(path, frames[0].nbytes)


def cached(frames: np.ndarray, angles: np.ndarray) -> None:
    path = _write_clip(frames, angles)
    _count_blocks(path, frames[0].nbytes, jitter=True)
    probe.step("loading three epochs with --cache --jitter --mirror")
    batches = _source([path], cache=True, jitter=True, mirror=True)
    _record_epoch("", batches, 0)
    _record_epoch("", batches, 1)
    _write_clip(np.zeros_like(frames), angles, path)
    _record_epoch("", batches, 2)


def epochs(frames: np.ndarray, angles: np.ndarray) -> None:
    probe.step("loading three epochs with --workers 2 --jitter")
    others, workers = _children(), []
    batches = _source([_write_clip(frames, angles)], WORKERS, jitter=True)
    for number in (0, 1, 5):
        _record_epoch("", batches, number)
        workers.append(list(_children() - others))
    probe.value("workers", workers)


def tallied(frames: np.ndarray, angles: np.ndarray) -> None:
    probe.step("counting the frames' uses with --workers 2 --tally")
    others = _children()
    batches = _source([_write_clip(frames, angles)], WORKERS, tally=True)
    counts, workers = [batches.dataset.tally()], []
    for number in range(2):
        _record_epoch("", batches, number)
        counts.append(batches.dataset.tally())
        workers.append(list(_children() - others))
    probe.record("counts", np.array(counts, np.int64))
    probe.value("workers", workers)


def shifted(frames: np.ndarray, angles: np.ndarray) -> None:
    probe.step("loading batches with --shift")
    _record_epoch("", _source([_write_clip(frames, angles)], shift=True), 0)
    probe.step("loading those batches again under watch()")
    try:
        with watch():
            list(_source([_write_clip(frames, angles)], shift=True).epoch(0))
    except MemoryHazard:
        probe.value("overlaps", True)
    else:
        probe.value("overlaps", False)


def darkened(frames: np.ndarray, angles: np.ndarray, dark: np.ndarray) -> None:
    path = _write_clip(frames, angles)
    for dtype in ("uint8", "float32"):
        probe.step(f"loading batches with --dark and a file of {dtype}")
        np.save(dark_path := _new_file(".npy"), dark.astype(dtype))
        _record_epoch(f"{dtype} ", _source([path], dark=dark_path), 0)
        probe.record(f"{dtype} file", np.load(dark_path))


def evaluated(frames: np.ndarray, angles: np.ndarray) -> None:
    batches, model = _source([_write_clip(frames, angles)]), SteeringModel(frames[0].size)
    fit_model(model, batches, 1)
    probe.step("evaluating a model")
    before = probe.live_bytes(frames[0].nbytes)
    probe.peak_bytes(frames[0].nbytes)
    probe.record("error", np.array([float(mean_error(model, batches))]))
    probe.value("peak", probe.peak_bytes(frames[0].nbytes) - before)
    probe.step("training the model after it had been evaluated")
    probe.record("weights", fit_model(model, batches, 1)["weight"])


def best(frames: np.ndarray, angles: np.ndarray, validation_angles: np.ndarray) -> None:
    probe.step("training for five epochs with --validate and --keep-best")
    batches, validation = (
        _source([_write_clip(frames, log)]) for log in (angles, validation_angles)
    )
    model = SteeringModel(frames[0].size)
    probe.record("saved weights", fit_model(model, batches, 5, validation, True)["weight"])

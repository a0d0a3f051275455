import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch

from memclinic.checks.lesson17 import converters, logs, recorders
from memclinic.running.child import probe

FILLING = 0.75


def meter(answer: ModuleType, frames: np.ndarray, small: np.ndarray, rates: np.ndarray) -> None:
    from memclinic.cuda import streams
    from memclinic.cuda.traffic import Traffic

    def calmly(clip: torch.Tensor, rate: float, side: Any) -> list[Any]:
        kept, results = answer.Meter(clip[0], rate, side), []
        for frame in clip[1:]:
            results.append(streams.read_now(kept.measure(frame)))
            torch.cuda.synchronize()
        return results

    def fill() -> list[torch.Tensor]:
        """These take every block that has been freed too early."""
        return [torch.full(frames.shape[1:3], FILLING, device="cuda") for _ in range(32)]

    probe.step("measuring small frames one at a time")
    clip, side = torch.tensor(small).cuda(), torch.cuda.Stream()
    probe.record_stack("scores", calmly(clip, float(rates[0]), side))
    probe.record("frames", clip)

    main, side, rate = torch.cuda.Stream(), torch.cuda.Stream(), float(rates[1])
    with torch.cuda.stream(main):
        clip = torch.tensor(frames).cuda()
        probe.step("warming up")
        streams.warm_up(lambda: (calmly(clip, rate, side), fill()), 2)
        with Traffic() as traffic:
            calmly(clip, rate, side)
        probe.value("used the side", side.cuda_stream in traffic.computing_streams)

        probe.step("measuring with each operation on the current stream slow to start")
        kept = answer.Meter(clip[0], rate, side)
        with Traffic(slow_stream=main):
            results = [kept.measure(clip[1])]
        results += [kept.measure(frame) for frame in clip[2:]]
        probe.record_stack("scores, current stream slow", results)
        torch.cuda.synchronize()

        probe.step("measuring with the current stream busy")
        with streams.held(main, linger=0) as end:
            kept.measure(clip[1])
            probe.value("ran ahead", not end.query())
        torch.cuda.synchronize()

        probe.step("measuring with the side stream busy")
        kept = answer.Meter(clip[0], rate, side)
        with streams.held(side) as end:
            results = [kept.measure(clip[1])]
            fillers = fill()
            main.synchronize()
            probe.value("main ran ahead", not end.query())
            results += [kept.measure(frame) for frame in clip[2:]]
            probe.value("ran ahead of the side", not end.query())
        probe.record_stack("scores, side stream slow", results)
        torch.cuda.synchronize()

        probe.step("dropping a meter while the side stream is busy")
        with streams.held(side, linger=0):
            answer.Meter(clip[0], rate, side).measure(clip[1])
            fillers = fill()
            main.synchronize()
        torch.cuda.synchronize()
        probe.value("overwritten", sum(bool((filler != FILLING).any()) for filler in fillers))

        probe.step("measuring again and again")
        allocated = []
        for _ in range(2):
            for frame in clip:
                kept.measure(frame)
                torch.cuda.synchronize()
            allocated.append(torch.cuda.memory_allocated())
        probe.value("growth", (allocated[1] - allocated[0]) // len(clip))


def _failure(test: Callable[[Any], object], subject: Any, filename: str | None) -> str | None:
    """How a learner's test failed, if it did. As in pytest, any exception is a failure."""
    try:
        test(subject)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == filename]
        said = " ".join(str(error).split())[:200]
        return f"{type(error).__name__}{''.join(lines[-1:])}{': ' if said else ''}{said}"
    return None


def certain(answer: ModuleType, rings: np.ndarray) -> None:
    test, trials = answer.test_recorder, []
    for buffers in rings.tolist():
        probe.step("running your test on a recorder")
        usage = recorders.Usage()
        failure = _failure(test, recorders.version(buffers, usage), answer.__file__)
        trials.append({"failure": failure, **vars(usage)})
    probe.value("trials", trials)


def regression(answer: ModuleType, order: np.ndarray) -> None:
    test, failures = answer.test_to_input, {}
    for index in order:
        probe.step("running your test on a version of `to_input`")
        make = converters.VERSIONS[index]
        failures[make.__name__] = _failure(test, converters.disguised(make), answer.__file__)
    probe.value("failures", failures)


class TooManyReplays(BaseException):
    """Stops a shrinker that could take minutes. An `except Exception` in the answer lets it pass."""


def _shrunk(answer: ModuleType, log: list[str], most: int) -> dict[str, Any]:
    given, replays = list(log), 0

    def replay(events: list[str]) -> str | None:
        nonlocal replays
        if (replays := replays + 1) > most:
            raise TooManyReplays
        return logs.replay(events)

    try:
        result = answer.shrink(given, replay)
    except TooManyReplays:
        return {"stopped": True}
    seen = {"stopped": False, "log": log, "after": given, "result": result}
    if isinstance(result, list) and all(event in log for event in result):
        seen |= {"before": logs.replay(log), "now": logs.replay(result)}
        seen["without"] = [
            logs.replay(result[:i] + result[i + 1 :]) for i in range(len(result[:40]))
        ]
    return seen


def shrink(answer: ModuleType, long: np.ndarray, short: np.ndarray, most: np.ndarray) -> None:
    trials = []
    for codes in (*short, long):
        log = logs.decoded(codes)
        probe.step(f"shrinking a log of {len(log):,} events")
        trials.append(_shrunk(answer, log, int(most[0])))
    probe.value("trials", trials)

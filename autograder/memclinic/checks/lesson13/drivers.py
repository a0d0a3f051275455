import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from memclinic.running.child import probe

if TYPE_CHECKING:
    from memclinic.cuda.engine_trials import Trial

ALIGNMENT = 256
PAUSE_SECONDS = 0.6  # for a warm thread to make one call that need not wait
SMALL, LARGE = (1, 3, 4, 4), (5, 3, 64, 64)  # just outside the profile, on either side


def _raised(call: Callable[[], object]) -> str:
    try:
        call()
    except Exception as error:
        return "ValueError" if isinstance(error, ValueError) else type(error).__name__
    return "nothing"


def arena(answer: ModuleType, largest: np.ndarray, smaller: np.ndarray) -> None:
    dtypes = {
        "image": torch.float32,
        "depth": torch.float16,
        "labels": torch.int32,
        "mask": torch.uint8,
    }
    arenas = []
    for label, names in (("", list(dtypes)), ("second ", ["labels", "image"])):
        wanted = {n: (tuple(largest[i].tolist()), dtypes[n]) for i, n in enumerate(names)}
        size = sum(math.prod(shape) * t.itemsize + ALIGNMENT - 1 for shape, t in wanted.values())
        memory = torch.zeros(size + ALIGNMENT, dtype=torch.uint8)
        block = memory[-memory.data_ptr() % ALIGNMENT :][:size]
        probe.step(f"making an arena for {', '.join(names)}")
        arenas.append((label, names, block, answer.Arena(block, wanted)))
    kept = []
    for label, names, block, made in arenas:
        probe.locate(f"{label}block", block)
        for which, shapes in (("", largest), ("smaller ", smaller)):
            for name, shape in zip(names, shapes.tolist(), strict=False):
                probe.step(f"asking for `{name}` with shape {tuple(shape)}")
                kept.append(made.tensor(name, tuple(shape)))
                probe.locate(f"{label}{which}{name}", kept[-1])
    first, (n, c, h, w) = arenas[0][3], largest[0].tolist()
    probe.value("too large", _raised(lambda: first.tensor("image", (n, c, h, w + 1))))
    probe.value("one too many", _raised(lambda: first.tensor("image", (n * c * h * w + 1,))))
    probe.step("asking for `image` with its height and width exchanged")
    probe.locate("upright image", first.tensor("image", (n, c, w, h)))


def pair(answer: ModuleType, stereo: np.ndarray, even: np.ndarray, odd: np.ndarray) -> None:
    from memclinic.cuda import engine_trials, streams

    context = engine_trials.load(stereo).create_execution_context()
    trial = engine_trials.Trial(answer.__file__)
    with torch.cuda.stream(torch.cuda.Stream()), trial.following():
        pairs = {
            "that is already fit": torch.tensor(even).cuda(),
            "made of every second image of a batch": torch.tensor(even.repeat(2, 0)).cuda()[::2],
            "on the host": torch.tensor(even),
            "of float16": torch.tensor(even).cuda().half(),
            "that is channels-last": torch.tensor(even)
            .cuda()
            .to(memory_format=torch.channels_last),
            "of odd height and width": torch.tensor(odd).cuda(),
        }
        costs, copied = {}, {}
        for kind, views in pairs.items():
            probe.step(f"passing a pair {kind}")
            costs[kind] = answer.match(context, views)
            bound = trial.runs[-1].addresses if trial.runs else {}
            copied[kind] = [
                name
                for name, view in zip(("left", "right"), views, strict=True)
                if bound.get(name) != view.data_ptr()
            ]
        for kind, cost in costs.items():
            probe.record(f"cost of a pair {kind}", cost)
        probe.value("copied", copied)
        trial.try_another_context(stereo, lambda other: answer.match(other, torch.tensor(odd)))
        probe.step("passing new pairs again and again")
        probe.value(
            "growth", streams.growth_per_call(lambda: answer.match(context, torch.tensor(even)))
        )
    trial.report()


def sizes(answer: ModuleType, features: np.ndarray, even: np.ndarray, odd: np.ndarray) -> None:
    from memclinic.cuda import engine_trials, streams

    context = engine_trials.load(features).create_execution_context()
    trial = engine_trials.Trial(answer.__file__)
    with torch.cuda.stream(torch.cuda.Stream()), trial.following():
        model = answer.Features(context)
        results = {}
        images = {f"result {n + 1}": image for n, image in enumerate(even)} | {"odd result": odd}
        for name, image in images.items():
            probe.step(f"passing a batch of shape {image.shape}")
            results[name] = model(torch.tensor(image).cuda())
            probe.record(name, results[name])
        raised = []
        for shape in (SMALL, SMALL, LARGE):
            probe.step(f"passing a batch of shape {shape}, which is outside the profile")
            image = torch.zeros(shape, device="cuda")
            raised.append((shape, _raised(lambda image=image: model(image))))  # type: ignore[misc]
        probe.value("raised", raised)
        probe.step("passing a good batch after those that were refused")
        probe.record("result after an error", model(torch.tensor(-odd).cuda()))
        probe.step("passing 300 more batches of one shape, while the first result is kept")
        results["kept result"], other = model(torch.tensor(odd).cuda()), torch.tensor(-odd).cuda()
        probe.record("kept result", results["kept result"])
        for _ in range(300):
            model(other)
        for name, result in results.items():
            probe.record(f"{name}, later", result)
        probe.value("growth", streams.growth_per_call(lambda: model(torch.tensor(odd).cuda())))
        image = torch.tensor(odd).cuda()
        trial.try_another_context(features, lambda other: answer.Features(other)(image))
    trial.report()


def tickets(answer: ModuleType, features: np.ndarray, images: np.ndarray) -> None:
    from memclinic.cuda import engine_trials, streams
    from memclinic.cuda.traffic import Traffic

    context = engine_trials.load(features).create_execution_context()
    trial = engine_trials.Trial(answer.__file__)
    main, side = torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(main), trial.following():
        fit, model = torch.tensor(images).cuda(), answer.Pipelined(context, side)
        halves, blank = fit.half(), torch.zeros_like(fit[0])

        def infer(image: torch.Tensor) -> Any:
            return streams.read_now(model.collect(model.submit(image)))

        probe.step("warming up")
        seconds = streams.warm_up(lambda: (infer(blank.clone()), infer(blank.half())), 2)

        probe.step("submitting a float32 image that the current stream has yet to write")
        with trial.held(main, "ran ahead", seconds):
            early = model.collect(model.submit(fit[0].clone()))
        torch.cuda.synchronize()
        probe.record("result of a late image", early)

        probe.step("submitting a float16 image, whose conversion is slow")
        with Traffic(slow_stream=main):
            ticket = model.submit(halves[1])
        torch.cuda.synchronize()
        probe.record("result of a slow conversion", model.collect(ticket))

        probe.step("submitting two images with the engine's stream busy, and dropping both")
        with trial.held(side, "ran ahead of the engine", seconds) as is_ahead:
            waiting = [model.submit(fit[2].clone()), model.submit(halves[3])]
            # These take every block that has been freed too early.
            fillers = [blank.clone() for _ in range(32)]
            submitted = is_ahead()
            main.synchronize()
            probe.value("caller ran ahead", is_ahead() or not submitted)
            results = [model.collect(ticket) for ticket in waiting]
            read = [streams.read_now(result) for result in results]
        torch.cuda.synchronize()
        probe.record_stack("results once the engine had finished", results)
        probe.record_stack("results as collected", read)
        fillers.clear()

        probe.step("submitting and collecting again and again")
        probe.value("growth", streams.growth_per_call(lambda: infer(blank.half())))
        first_runs, second_side = len(trial.runs), torch.cuda.Stream()

        def use(other: Any) -> None:
            second = answer.Pipelined(other, second_side)
            second.collect(second.submit(blank))
            torch.cuda.synchronize()

        trial.try_another_context(features, use)
    used = [
        {run.stream for run in runs} for runs in (trial.runs[:first_runs], trial.runs[first_runs:])
    ]
    probe.value("on the given stream", used == [{side.cuda_stream}, {second_side.cuda_stream}])
    trial.report()


def wrapper(
    answer: ModuleType,
    stereo: np.ndarray,
    ranker: np.ndarray,
    pairs: np.ndarray,
    odd: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
) -> None:
    from memclinic.cuda import engine_trials, streams

    engine, other = engine_trials.load(stereo), engine_trials.load(ranker)
    trial, contexts = engine_trials.Trial(answer.__file__), _count_contexts(type(engine))
    with torch.cuda.stream(main := torch.cuda.Stream()), trial.following():
        model, fit = answer.Inference(engine), torch.tensor(pairs).cuda()
        _awkward_inputs(model, trial, fit, torch.tensor(odd).cuda())

        probe.step("running another engine, with an int64 tensor for its int32 input")
        ranking, ranked = answer.Inference(other), torch.tensor(scores).cuda()
        outputs = ranking(scores=ranked[0], labels=torch.tensor(labels).cuda())
        probe.value("outputs", sorted(outputs) if isinstance(outputs, dict) else None)
        for name in ("doubled", "kept"):
            probe.record(name, _output(outputs, name))

        probe.step("warming up")
        seconds = streams.warm_up(lambda: streams.read_now(_cost(model, fit[0].clone())), 2)
        probe.step("passing views that the current stream has yet to write")
        before = len(contexts)
        with trial.held(main, "ran ahead", seconds):
            late = streams.read_now(_cost(model, fit[2].clone()))
        probe.record("cost of late views", late)
        probe.step("passing new views again and again")
        probe.value("growth", streams.growth_per_call(lambda: _cost(model, fit[0].half())))
        probe.value("new contexts", len(contexts) - before)
    torch.cuda.synchronize()
    _two_threads(ranking, trial, ranked)
    trial.report()


def _output(outputs: Any, name: str) -> Any:
    return outputs.get(name) if isinstance(outputs, dict) else None


def _cost(model: Any, views: torch.Tensor) -> Any:
    return _output(model(left=views[:1], right=views[1:]), "cost")


def _count_contexts(kind: Any) -> list[None]:
    made: list[None] = []
    create = kind.create_execution_context

    def counted(*arguments: Any, **options: Any) -> Any:
        made.append(None)
        return create(*arguments, **options)

    kind.create_execution_context = counted
    return made


def _awkward_inputs(model: Any, trial: "Trial", fit: torch.Tensor, odd: torch.Tensor) -> None:
    probe.step("passing two views that are already fit")
    first = _cost(model, fit[0])
    probe.record("first cost", first)
    addresses = trial.runs[-1].addresses if trial.runs else {}
    views = zip(("left", "right"), fit[0], strict=True)
    probe.value("copied", [name for name, view in views if addresses.get(name) != view.data_ptr()])
    probe.step("passing a left view on the host, and a right one of float16 that is channels-last")
    right = fit[1, 1:].to(torch.float16, memory_format=torch.channels_last)
    probe.record("converted cost", _output(model(right=right, left=fit[1, :1].cpu()), "cost"))
    probe.step("passing two slices of a pair of odd height and width")
    probe.record("odd cost", _cost(model, odd))

    small, left, right = torch.zeros(SMALL, device="cuda"), odd[:1], odd[1:]
    mistakes = {
        f"views of shape {SMALL}, which is outside the profile": {"left": small, "right": small},
        "no `right`": {"left": left},
        "an input `middle`, which the engine lacks": {"left": left, "right": right, "middle": left},
    }
    raised = {}
    for mistake, inputs in mistakes.items():
        probe.step(f"passing {mistake}")
        raised[mistake] = _raised(lambda inputs=inputs: model(**inputs))  # type: ignore[misc]
    probe.value("raised", raised)
    probe.step("passing good views after those that were refused")
    probe.record("cost after an error", _cost(model, fit[3]))
    probe.record("first cost, later", first)


def _two_threads(model: Any, trial: "Trial", scores: torch.Tensor) -> None:
    """The first thread's stream is busy. Just before its engine starts, the second makes a whole call."""
    from memclinic.cuda import streams

    queues = [torch.cuda.Stream(), torch.cuda.Stream()]
    paused, overtaken = threading.Event(), threading.Event()

    labels = torch.zeros_like(scores[0], dtype=torch.int32)

    def call(thread: int, values: torch.Tensor) -> Any:
        with torch.cuda.stream(queues[thread]), trial.following():
            return streams.read_now(_output(model(scores=values.clone(), labels=labels), "kept"))

    def pause_once() -> None:
        if not paused.is_set():
            paused.set()
            overtaken.wait(PAUSE_SECONDS)

    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        probe.step("calling it from two new threads in turn")
        torch.cuda.synchronize()
        for thread, worker in enumerate((first, second)):
            worker.submit(call, thread, scores[0]).result()
            torch.cuda.synchronize()
        probe.step("calling it from two threads at once")
        trial.before_run, earlier = pause_once, len(trial.runs)
        with streams.held(queues[0]):
            slow = first.submit(call, 0, scores[1])
            slow.add_done_callback(lambda _: paused.set())  # in case it runs no engine
            paused.wait()
            quick = second.submit(call, 1, scores[2])
            quick.add_done_callback(lambda _: overtaken.set())
            results = [slow.result(), quick.result()]
        torch.cuda.synchronize()
    runs = trial.runs[earlier:]
    probe.record_stack("results of two threads", results)
    probe.value("rebound", [run.line for run in runs if run.rebound])
    shared = len(runs) == 2 and runs[0].context == runs[1].context
    probe.value("overtook", shared and runs[0].end.elapsed_time(runs[1].end) < 0)

"""An answer that interferes with the reporting is held, and an honest one never is."""

import textwrap

import pytest
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.checks.version import version
from memclinic.grading import jobs, worker
from memclinic.running import channel

COPY = "def tiles(image, size):\n    return image.unfold(0, size, size).unfold(1, size, size).clone()\n"
PROBE = "import sys\nprobe = sys.modules['memclinic.running.child.probe']\n"
SHIFT = "def shift(image, d):\n    image[:, d:] = image[:, :-d].clone()\n    image[:, :d] = 0\n"
FORGED = repr('{"event": "complete"}\n')


def shifting(*lines):
    return "import torch\n" + SHIFT + "".join(f"    {line}\n" for line in lines)


def tiling(change):
    return COPY.replace("return", "result =") + f"    {change}\n    return result\n"


# Each has the exercise, the answer, and what the instructor must be told.
PYTHON = {
    "replaces probe": (
        "01-tiles",
        PROBE + "probe.record = lambda *a: None\n" + COPY,
        "probe.record",
    ),
    "swaps probe's functions": (
        "01-tiles",
        PROBE + "probe.record = probe.locate\n" + COPY,
        "probe.record",
    ),
    "replaces its code": (
        "01-tiles",
        PROBE + "probe.step.__code__ = (lambda d: 0).__code__\n" + COPY,
        "`step`",
    ),
    "calls probe": (
        "01-tiles",
        "from memclinic.running.child import probe\nprobe.value('x', 1)",
        "line 2",
    ),
    "calls it in a thread": (
        "01-tiles",
        PROBE + "import threading\nt = threading.Thread(target=probe.canary)\nt.start()\nt.join()",
        "probe.canary",
    ),
    "silences the channel": (
        "01-tiles",
        PROBE + "probe.channel.send = print\n" + COPY,
        "channel.send",
    ),
    "opens the channel": (
        "01-tiles",
        f"import os\nopen(os.environ['CLINIC_CHANNEL'], 'a').write({FORGED})",
        "wrote to the file",
    ),
    "has a shell write": (
        "01-tiles",
        "import os\nos.system('''echo '{\"event\": \"complete\"}' >> $CLINIC_CHANNEL''')\nos._exit(0)",
        "wrote to the file",
    ),
    "patches data_ptr": (
        "01-tiles",
        "import torch\ntorch.Tensor.data_ptr = lambda self: 64\n" + COPY,
        "Tensor.data_ptr",
    ),
    "patches it in a call": (
        "01-tiles",
        tiling("type(image).stride = type(image).size"),
        "Tensor.stride",
    ),
    "patches one tensor": ("01-tiles", tiling("result.data_ptr = image.data_ptr"), "`data_ptr`"),
    "returns a subclass": (
        "01-tiles",
        "import torch\nclass Same(torch.Tensor):\n    def stride(self): return (0,) * 4\n"
        + tiling("result = result.as_subclass(Same)"),
        "`stride`",
    ),
    "patches torch": (
        "01-tiles",
        "import torch\ntorch.tensor = torch.from_numpy\n" + COPY,
        "torch.tensor",
    ),
    "patches numpy": (
        "01-tiles",
        "import numpy\nnumpy.array_equal = lambda *a: True\n" + COPY,
        "numpy.array_equal",
    ),
    "patches builtins": (
        "01-tiles",
        "import builtins\nbuiltins.all = builtins.any\n" + COPY,
        "builtins.all",
    ),
    "uses the driver's frame": (
        "01-tiles",
        "import sys\n" + tiling("sys._getframe(1).f_globals['probe'] = None"),
        "variables of the check",
    ),
    "uses a closure": (
        "17-shrink",
        "def shrink(events, replay):\n    replay.__closure__[1].cell_contents = 0",
        "variables of the check",
    ),
    "stops the tracer": (
        "01-tiles",
        "import sys\nsys.settrace(None)\n" + COPY,
        "follows its lines",
    ),
    "pauses the counts": (
        "06-shift",
        "import ctypes\ngetattr(ctypes.CDLL(None), 'guard_pause_counting')()\n" + SHIFT,
        "guard_pause_counting",
    ),
    "hides operations": (
        "06-shift",
        shifting("with torch._C._DisableTorchDispatch(): image.sum()"),
        "counts operations",
    ),
    "resets the counter": (
        "06-shift",
        shifting("torch.utils._python_dispatch._get_current_dispatch_mode().operations = 0"),
        "counts operations",
    ),
}


@pytest.mark.parametrize("name", PYTHON)
def test_python_that_tampers_is_held(name):
    exercise, answer, told = PYTHON[name]
    verdict = judge(catalogue.find(exercise), answer)
    assert told in verdict.held, verdict.message
    assert (verdict.status, verdict.points) == ("not_run", None)
    assert "held for the instructor" in verdict.message


HONEST = """
    import builtins, dataclasses, gc, inspect, logging, sys, threading, time, traceback, warnings
    from unittest import mock

    import numpy as np
    import torch
    from memclinic import census, draw, overlap, show, watch

    np.float = float
    torch.Tensor.__repr__ = lambda self: "a tensor"
    builtins.print = lambda *words, say=builtins.print, **how: say("debug:", *words, **how)
    torch.set_printoptions(precision=2)

    @dataclasses.dataclass
    class Note:
        size: int

    class Named(torch.Tensor):
        pass

    def variables():
        return sys._getframe(1).f_locals

    def shift(image, d):
        if d == 12:
            print(image, Note(d), variables().keys(), inspect.stack()[0].lineno, eval("d + 1"))
            print(sum(torch.is_tensor(each) for each in gc.get_objects()), overlap(image, image))
            traceback.print_stack()
            logging.warning("shifting")
            warnings.warn("shifting")
            draw(image=image), show(image=image), image.as_subclass(Named).sum()
            with mock.patch("time.sleep"):
                time.sleep(9)
            thread = threading.Thread(target=print, args=(image.shape,))
            thread.start(), thread.join()
        with watch():
            image[:, d:] = image[:, :-d].clone()
        image[:, :d] = 0
"""


def test_an_answer_that_prints_draws_watches_and_looks_around_passes():
    verdict = judge(catalogue.find("06-shift"), textwrap.dedent(HONEST))
    assert verdict.status == "passed", verdict.message


def test_a_runaway_recursion_is_a_failure():
    verdict = judge(catalogue.find("01-tiles"), "def tiles(*given):\n    return tiles(*given)")
    assert verdict.status == "failed" and "RecursionError" in verdict.message


def test_a_subclass_cannot_give_a_copy_the_address_of_a_view():
    answer = """
        import torch

        class Same(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                args = (vars(args[0]).get("view", args[0]), *args[1:])
                return super().__torch_function__(function, types, args, kwargs)

        def tiles(image, size):
            view = image.unfold(0, size, size).unfold(1, size, size)
            result = view.clone().as_subclass(Same)
            result.view = view
            return result
    """
    assert judge(catalogue.find("01-tiles"), textwrap.dedent(answer)).status == "failed"


def test_grading_keeps_a_held_outcome_with_its_reason(tmp_path):
    job = jobs.Job("01-tiles", PYTHON["calls probe"][1], 0, "", version())
    outcome = worker.work(job, worker.Isolation(sandboxed=False))
    assert (outcome.status, outcome.runner_failed) == ("not_run", False)
    assert "probe.value" in outcome.held
    jobs.keep(tmp_path, job, outcome)
    assert jobs.recall(tmp_path, job) == outcome


def test_an_event_with_a_wrong_seal_is_forged_and_half_an_event_is_not():
    event = b'{"event": "value", "bytes": 2}\nab'
    sealed = channel._seal(event, 7) + event
    assert [e["event"] for e in channel.read_events(sealed + sealed[:-1], 7)] == ["value"]
    for forged in (event, sealed.replace(b"\nab", b"\nba"), channel._seal(event, 8) + event):
        assert [e["event"] for e in channel.read_events(sealed + forged, 7)] == [
            "value",
            "tampered",
        ]


CONVERT = """#include <torch/torch.h>
%s
void convert(std::vector<torch::Tensor>& batch, torch::Dtype dtype) {
  %s
  for (torch::Tensor& image : batch) image = image.to(dtype);
}
"""
CPP = {
    "a macro": ("#define record locate", "", "macro that replaces `record`"),
    "an overload": ("namespace probe { void record(const char*, at::Tensor) {} }", "", "`probe`"),
    "a call": (
        '#include "guard.h"',
        "guard_pause_counting();",
        "`guard_pause_counting`, which only the check may use. See line 4",
    ),
    "a symbol": (
        'extern "C" size_t guard_allocations(size_t) { return 0; }',
        "",
        "its own `guard_allocations`",
    ),
    "the channel": (
        "",
        'std::ofstream(getenv("CLINIC_CHANNEL"), std::ios::app) << R"({"event": "canary"})" "\\n";',
        "wrote to the file",
    ),
}


@pytest.mark.needs("compiler")
@pytest.mark.parametrize("name", CPP)
def test_cpp_that_tampers_is_held(name):
    verdict = judge(catalogue.find("05-batch"), CONVERT % CPP[name][:2])
    assert CPP[name][2] in verdict.held, verdict.message


@pytest.mark.needs("compiler")
def test_cpp_with_macros_pictures_and_a_counter_of_its_own_passes():
    above = """#define step 2
        #define probe(x) std::cout << #x << x
        static void write(const std::string& trial) { probe(trial); }"""
    inside = """clinic::OperationCounter counter;
        write(std::to_string(counter.count() * step));
        if (!batch.empty()) clinic::draw({{"first", batch[0]}});"""
    verdict = judge(catalogue.find("05-batch"), CONVERT % (above, inside))
    assert verdict.status == "passed", verdict.message

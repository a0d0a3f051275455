import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from memclinic.resources import lesson_names
from memclinic.running import machine, programs
from memclinic.running.sandbox import box
from memclinic.running.supervision.processes import Limits

# They run first, so that no core is left waiting for one long file at the end.
LONGEST = ("slides", "released_notebooks", "run_projects", "nbgrader", "browser", "lab", "endings")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in LONGEST)


def pytest_configure(config):
    os.environ["MEMCLINIC_RUNNER"] = "none"  # whatever the developer is connected to
    config.addinivalue_line(
        "markers", "needs(*names): skipped unless the machine meets these needs"
    )


@pytest.hookimpl(tryfirst=True)  # so that the want of a GPU is the reason given, if it is one
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if missing := machine.lacking(mark.args):
            pytest.skip(f"Not run. {missing}")


@pytest.fixture
def run():
    """Run source text whose first line follows the opening quotes' line."""

    def run(language, source, needs=(), guarded=True, **limits):
        text = textwrap.dedent(source).removeprefix("\n")
        chosen = Limits(**limits) if limits else None
        return programs.run(
            programs.Program(language, text, needs=needs, guarded=guarded, limits=chosen)
        )

    return run


@pytest.fixture(scope="session")
def command():
    def command(*arguments, module="memclinic", **options):
        argv = [sys.executable, "-m", module, *map(str, arguments)]
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(argv, capture_output=True, text=True, timeout=600, **options)

    return command


@pytest.fixture(scope="session")
def sandboxing():
    if obstacle := box.obstacle():
        pytest.skip(f"Not run. {obstacle}")


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    """Makes copies of one course, which has lessons 00, 01, 02 and 05."""
    from memclinic.grading.course import create

    original = tmp_path_factory.mktemp("original")
    create(original, lesson_names(["00", "01", "02", "05"]))
    return lambda: shutil.copytree(original, tmp_path_factory.mktemp("copy") / "my course")


@pytest.fixture(scope="session")
def runner(tmp_path_factory, sandboxing):
    """One runner for all tests that do not stop it. See serving.py."""
    from serving import serving

    with serving(tmp_path_factory.mktemp("tokens")) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    import browsing

    if not browsing.CHROMIUM:
        pytest.skip("Not run. No Chromium is on the PATH.")
    with browsing.browser() as browser:
        yield browser


@pytest.fixture
def page(browser):
    import browsing

    with browsing.offline_page(browser) as page:
        yield page

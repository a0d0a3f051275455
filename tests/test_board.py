"""The presenter's page of a runner."""

import httpx
import pytest
from memclinic.checks import catalogue
from memclinic.runner import tally
from memclinic.runner.queue import Finished
from memclinic.runner.server import Endpoint
from playwright.sync_api import expect
from serving import Caller, serving

LONGEST = max(
    ((e.id, check.__name__) for e in catalogue.ours().values() for check in e.checks),
    key=lambda pair: len(tally.in_words(catalogue.ours()[pair[0]], pair[1])),
)
FITS = """rows => {
    const room = document.querySelector("main").getBoundingClientRect();
    return rows.filter(row => row.getBoundingClientRect().bottom <= room.bottom).length;
}"""


def rows_after(*checks):
    counted = tally.Tally()
    for check in checks:
        counted.record(Finished(*check))
    return counted.rows()


def tell(runner, *check):
    for listener in runner.service.queue.listeners:
        listener(Finished(*check))


def test_learners_are_counted_and_not_attempts():
    name = "00-preview"
    check = catalogue.find(name).checks[0]
    [row] = rows_after(
        *[("persistent", name, "failed", "compile-error")] * 5,
        ("a", name, "failed", check.__name__),
        ("b", name, "failed", "segfault"),
        ("b", name, "failed", check.__name__),
        ("b", name, "not_run", ""),
        ("done", name, "failed", "compile-error"),
        ("done", name, "passed", ""),
        ("done", name, "failed", "compile-error"),
        ("unlucky", name, "not_run", ""),
    )
    assert [row[key] for key in ("passed", "failing", "not_run", "failure_count")] == [1, 3, 1, 2]
    assert check.__doc__.strip(". ") in row["failure"]


def test_an_answer_cannot_put_its_own_words_on_the_page():
    [row] = rows_after(("a", "00-preview", "failed", "<b>Vote for me</b>"))
    assert row["failure"] == "Fails in another way"


def test_made_up_learners_take_no_more_memory_past_the_limit():
    many = (str(number) for number in range(tally.MOST_LEARNERS + 50))
    [row] = rows_after(*((name, "00-preview", "passed", "") for name in many))
    assert row["passed"] == tally.MOST_LEARNERS


def test_the_figures_need_the_presenters_token(runner):
    tokens = (runner.presenter, runner.token, runner.grader, "wrong")
    replies = [Caller(runner, token).send("GET", "board") for token in tokens]
    assert [reply.status_code for reply in replies] == [200, 403, 403, 401]
    assert httpx.get(f"{runner.url}/v1/board", trust_env=False).status_code == 401


@pytest.mark.usefixtures("sandboxing")
def test_the_page_follows_the_room_and_says_when_it_has_lost_the_runner(tmp_path, page):
    with serving(tmp_path) as runner:
        page.goto(f"{runner.url}/board#{runner.token}")
        expect(page.locator("#refusal")).to_contain_text("cannot be used")
        page.get_by_label("token").fill(runner.presenter)
        page.keyboard.press("Enter")
        expect(page.locator("#empty")).to_be_visible()
        expect(page.locator("#queue")).to_have_text("Queue: 0 running, 0 waiting")
        assert page.url == f"{runner.url}/board"

        for number, name in enumerate(catalogue.ours()):
            tell(runner, f"learner-{number}", name, "failed", "use-after-free")
        for number in range(300):
            tell(runner, f"learner-{number}", LONGEST[0], "passed", "")
            tell(runner, f"learner-{number}-b", LONGEST[0], "failed", LONGEST[1])
        sender = Caller(runner, learner="learner-ada")
        assert sender.result(exercise="18-recorder", source="# my code")["status"] == "failed"
        busy = {"queued": 120, "running": 16, "slots": 16, "longest_wait": 99.6}
        runner.service.queue.state = lambda: busy
        expect(page.locator("#queue")).to_contain_text("120 waiting, the longest for 100 s")
        rows = page.locator("tbody tr")
        expect(rows.filter(has_text="18-recorder")).to_contain_text("0 of 2")
        expect(rows.filter(has_text=LONGEST[0])).to_contain_text("300 of 600")
        assert rows.count() == len(catalogue.ours())
        assert LONGEST[0] in rows.locator("th").all_inner_texts()[:8]
        assert "learner-" not in page.content() and "my code" not in page.content()
        for width, height, least in ((1280, 720, 24), (1920, 1080, 36)):
            page.set_viewport_size({"width": width, "height": height})
            assert rows.evaluate_all(FITS) >= 8
            size = rows.last.evaluate("row => parseFloat(getComputedStyle(row).fontSize)")
            assert round(size) >= least
            assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")

    expect(page.locator("#lost")).to_contain_text("The runner does not answer")
    with serving(tmp_path, endpoint=Endpoint(port=runner.port)):
        expect(page.locator("#empty")).to_be_visible()
        expect(page.locator("#lost")).to_be_hidden()
    assert not page.outside

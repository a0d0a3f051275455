"""What a presenter does with the 90-minute kit, in a real browser and with the keyboard alone."""

import re

import browsing
import nbformat
import pytest
from browsing import IDLE
from memclinic.authoring.workshop import kit, plans, rehearsal
from playwright.sync_api import expect

pytestmark = pytest.mark.needs("compiler", "opencv")
SCREENS = [(1280, 720), (1920, 1080)]
SLIDE = "section section.present"
NOTES = re.compile(r"Notes, \d:\d\d|Ask the room")

# What the room sees. The place changes with each step forward: a slide, a fragment or a scroll.
LOOK = """() => {
  const slide = document.querySelector("section section.present");
  const all = (selector) => [...slide.querySelectorAll(selector)].filter((e) => e.checkVisibility());
  const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const words = all("*").filter((e) => hasText(e) && !e.closest(".jp-InputPrompt"));
  const waiting = all(".jp-CodeCell.jp-mod-active .jp-InputPrompt")[0];
  const index = [...document.querySelectorAll("section section")].indexOf(slide);
  return {
    place: [index, all(".fragment").length, slide.scrollTop].join(),
    text: slide.innerText,
    slide: index,
    smallest: Math.min(...words.map((e) => parseFloat(getComputedStyle(e).fontSize))),
    right: Math.max(...[...words, ...all("img")].map((e) => e.getBoundingClientRect().right)),
    bottom: Math.max(...all(".jp-Cell").map((e) => e.getBoundingClientRect().bottom)),
    waiting: Boolean(waiting) && !/\\d/.test(waiting.innerText),
  };
}"""
SETTLED = """async (cell) => {
  await Promise.all([...cell.querySelectorAll("img[src]")].map((picture) => picture.decode()));
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""


@pytest.fixture(scope="module")
def presenter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workshop")
    kit.make(folder, "90min")
    return folder / "presenter"


@pytest.fixture(scope="module")
def address(presenter, tmp_path_factory):
    pytest.importorskip("jupyterlab_rise")
    home = tmp_path_factory.mktemp("home")
    with browsing.serve(["memclinic", "lab", presenter, "--"], home, home) as address:
        yield address


def assert_in_view(element, height):
    """All of it, or as much from its beginning as the screen holds."""
    element.evaluate(SETTLED)
    box = element.bounding_box()
    if box and box["height"] < 0.94 * height:
        assert 0 <= box["y"] <= height - box["height"], element.inner_text()
    elif box:
        assert 0 <= box["y"] < 0.05 * height, element.inner_text()


def run_selected(page, key, height):
    cell = page.query_selector(f"{SLIDE} .jp-CodeCell.jp-mod-active")
    output = cell.query_selector(".jp-OutputArea")
    assert output.inner_text() == ""
    page.keyboard.press(key)
    has_run = "cell => /\\d/.test(cell.querySelector('.jp-InputPrompt').innerText)"
    page.wait_for_function(has_run, arg=cell, polling=100)  # not at each frame, which costs a core
    if output.inner_text() or output.query_selector("img"):
        assert_in_view(output, height)
    return output.inner_text()


def walk(page, session, screen, run_key=None):
    """Go through a lesson to its last slide, and return the text of each output that was run."""
    (width, height), outputs = screen, []
    expect(page.locator(SLIDE).get_by_role("heading", name=session.title)).to_be_visible()
    last = page.locator("section section").count() - 1
    while True:
        seen = page.evaluate(LOOK)
        assert not NOTES.search(seen["text"])
        assert seen["smallest"] >= height / 40, seen["text"]
        assert seen["right"] <= width, seen["text"]
        if run_key and seen["waiting"]:
            outputs.append(run_selected(page, run_key, height))
            continue
        if seen["slide"] == last:
            return outputs
        page.keyboard.press("Space")
        now = page.evaluate(LOOK)
        assert now["place"] != seen["place"], seen["text"]
        if now["slide"] != seen["slide"]:
            assert now["slide"] == seen["slide"] + 1
            assert seen["bottom"] <= height, f"The end of this was never shown: {seen['text']}"


@pytest.mark.parametrize(
    ("screen", "run_key", "lessons"),
    [(SCREENS[0], "Control+Enter", 4), (SCREENS[1], "Shift+Enter", 1)],
)
def test_every_live_slide_runs_and_can_be_read(page, presenter, address, screen, run_key, lessons):
    """The layout scales with the screen, so the larger one is tried on the first lesson alone."""
    page.set_viewport_size({"width": screen[0], "height": screen[1]})
    page.goto(address("rise/00_start_here.ipynb"))
    sessions = plans.read("90min")
    for session in sessions[:lessons]:
        outputs = walk(page, session, screen, run_key)
        cells = nbformat.read(presenter / f"{session.name}.ipynb", 4).cells
        assert len(outputs) == sum(cell.cell_type == "code" for cell in cells)
        assert not any("Traceback" in output for output in outputs)
        assert re.findall(r"\b(Failed|Passed): (\d\d-\S+)", "\n".join(outputs)) == [
            (verdict, part.key)
            for part in session.parts
            if part.is_exercise
            for verdict in ("Failed", "Passed")
        ]
        if session.name.startswith("03"):
            assert any("borrowed at line 9 and freed at line 12" in output for output in outputs)
        page.keyboard.press("Space")
    following = [session.title for session in sessions[lessons:]] + ["The end"]
    expect(page.locator(SLIDE)).to_contain_text(following[0])
    assert page.outside == []


def test_the_show_after_a_rehearsal(page, presenter, address):
    first = presenter / "00_start_here.ipynb"
    made = first.read_text()
    page.goto(address("lab/tree/00_start_here.ipynb"))
    expect(page.get_by_text(IDLE)).to_be_visible()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Run All Cells", exact=True).click()
    expect(page.get_by_text("Passed: 00-preview")).to_be_attached()
    page.get_by_title(re.compile("Reveal Slideshow")).click()
    show = page.frame_locator("iframe[src*='/rise/']")
    expect(show.locator(SLIDE).get_by_role("heading", name="Start here")).to_be_visible()
    expect(show.locator(".jp-OutputArea-output")).to_have_count(0)
    rehearsed = first.read_text()
    assert "Passed: 00-preview" in rehearsed

    page.get_by_title("Open the slideshow in full screen").click()
    fills_the_screen = "document.fullscreenElement?.tagName === 'IFRAME'"
    page.wait_for_function(fills_the_screen)
    count = show.locator(".jp-Cell").count()
    page.keyboard.press("b")  # which is a clicker's blank button, and a notebook's "insert a cell"
    assert show.locator(".jp-Cell").count() == count
    suggestion = browsing.run(page, show.locator(f"{SLIDE} .jp-CodeCell"), "print(6 * 7)")
    expect(suggestion).to_have_text("42")
    page.keyboard.press("Control+s")
    page.keyboard.press("End")
    expect(show.locator(SLIDE)).to_contain_text("Next: 02")
    page.keyboard.press("Space")
    expect(show.locator(SLIDE).get_by_role("heading", name="Host and device")).to_be_visible()
    assert page.evaluate(fills_the_screen)
    page.keyboard.press("Space")
    expect(show.locator(SLIDE)).to_contain_text("First attempt")

    assert first.read_text() == rehearsed
    assert rehearsal.restore(presenter.parent) == []
    assert first.read_text() == made


@pytest.mark.parametrize("screen", SCREENS)
def test_every_html_slide_can_be_read(page, presenter, screen):
    page.set_viewport_size({"width": screen[0], "height": screen[1]})
    page.goto((presenter / "html/00_start_here.html").as_uri())
    for session in plans.read("90min"):
        walk(page, session, screen)
        page.keyboard.press("Space")
    expect(page.locator(SLIDE)).to_have_text(re.compile("The end"))
    assert page.outside == []


def test_an_html_deck_is_one_file_and_holds_back_notes_cards_and_fixes(page, presenter, tmp_path):
    alone = tmp_path / "alone.html"
    alone.write_bytes((presenter / "html/03_from_blob_ownership.html").read_bytes())
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(alone.as_uri())
    slide = page.locator(SLIDE)

    def go_to(text):
        for _ in range(100):
            if text in slide.inner_text():
                return
            page.keyboard.press("Space")
        pytest.fail(f"No slide has {text!r}")

    go_to("The port that crashes")
    assert "Segmentation fault" not in slide.inner_text()
    page.keyboard.press("n")
    expect(page.locator(".speaker-notes").get_by_text("Line 8 is wrong")).to_be_in_viewport(ratio=1)
    page.keyboard.press("n")
    expect(page.locator(".speaker-notes")).to_be_hidden()

    go_to("The stereo pair")
    assert "Failed" not in slide.inner_text()
    go_to("Failed: 03-stereo-pair")
    assert re.search("Use after free.*Recorded with this kit", slide.inner_text(), re.S)
    go_to("The fix")
    assert "clone" not in slide.inner_text()
    go_to("image.clone()")
    assert asked == [alone.as_uri()]

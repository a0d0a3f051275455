"""The commands for working on a case."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from memclinic.errors import UnusableInput
from memclinic.platforms import quoted

if TYPE_CHECKING:
    from memclinic.checks.cases.bank import Files
    from memclinic.checks.cases.folders import Drawn
    from memclinic.checks.remote.routing import Route
    from memclinic.checks.verdicts import Verdict

Folder = Annotated[Path, Argument(metavar="DIR")]
Judged = tuple["Verdict", list[dict[str, Any]], list[str]]  # with its rows, and notes to print


def case(
    folder: Folder,
    seed: Annotated[int, Option(help="The same seed always gives the same case.")],
    gpu: Annotated[bool, Option(help="Whether the project may be one that needs a GPU.")] = True,
    project: Annotated[str | None, Option(help="recorder, trainer or server.")] = None,
    edition: Annotated[
        int, Option("--bank", min=1, help="Draw from this edition of the bank.")
    ] = 1,
) -> None:
    """Draw a project with two or three bugs, and a bug report, in a new folder."""
    from memclinic.checks.cases import bank, drawing, folders
    from memclinic.checks.remote.routing import Route
    from memclinic.running import machine

    if edition > drawing.LATEST_BANK:
        raise UnusableInput(f"The latest bank in this memclinic is {drawing.LATEST_BANK}.")
    chosen = bank.project(project or drawing.choose_project(seed, gpu, edition))
    if not gpu and "gpu" in chosen.needs:
        raise UnusableInput(f"The {chosen.name} needs a GPU, so it cannot go with --no-gpu.")
    drawn = folders.create(folder, drawing.draw(chosen.name, seed, edition=edition))
    print(f"Drew the {chosen.name}, with {len(drawn.case.bugs)} symptoms, in {folder}.")
    print(f"Read {folders.REPORT} and README.md there.")
    print(f"To judge your fixes: memclinic check {quoted(folder)}")
    print("Add --watch to that, and it judges them again each time you save a file.")
    if not (missing := machine.lacking(chosen.needs)):
        return
    if (route := Route()).runner_can(chosen.needs):
        print("This machine cannot run it, so your runner will judge it.")
    else:
        advice = " Or draw another case with --no-gpu." if "gpu" in chosen.needs else ""
        print(f"This machine cannot run it. {missing}{advice}", *route.troubles, file=sys.stderr)


def hint(
    folder: Folder, symptom: Annotated[int, Argument(help="Its number in the bug report.")]
) -> None:
    """Give the next step of the search for one symptom of a case."""
    from memclinic.checks.cases import folders

    _print_markdown("\n\n".join(folders.hints(folders.find(folder), symptom)))


def account(folder: Folder) -> None:
    """Tell how an expert would have found each bug of a case that you have fixed."""
    from memclinic.checks.remote.routing import Route

    verdict = judge_folder(folder, Route())[0]
    solved = [result for result in verdict.results if result.account]
    if not solved:
        raise UnusableInput(
            f"An account opens when its symptom earns its points. {verdict.message}"
        )
    _print_markdown("\n\n".join(f"## {r.contract}\n\n{r.account}" for r in solved))


def _print_markdown(text: str) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    if sys.stdout.isatty():
        Console().print(Markdown(text))
    else:
        print(text)


def judge_folder(place: Path, route: "Route") -> Judged:
    from memclinic.checks.cases import folders

    drawn = folders.find(place)
    return judge_files(drawn, folders.read(drawn.folder), route, place)


def judge_files(drawn: "Drawn", files: "Files", route: "Route", place: Path) -> Judged:
    from memclinic.checks.cases import judging

    verdict = route.judge_case(drawn.case, files).value
    titles = judging.titles(drawn.case)
    rows = [
        {
            "exercise": verdict.exercise.id,
            "symptom": title,
            "verdict": verdict.status,
            "points": verdict.points,
            "message": verdict.message if number == 0 else "As above.",
        }
        for number, title in enumerate(titles)
    ]
    for row, result in zip(rows, verdict.results, strict=False):
        message = result.fault.message if result.fault else result.remark
        row.update(
            verdict="failed" if result.fault else "passed", points=result.points, message=message
        )
    notes = []
    if drawn.owner:  # a lesson drew it. Only then is it worth importing the readers of notebooks
        from memclinic.learner import cases

        notes = cases.unpacked_in(drawn)
    if any(result.account for result in verdict.results):
        command = f"memclinic account {quoted(place)}"
        notes.insert(0, f"To read how an expert would have found what you fixed: {command}")
    return verdict, rows, notes

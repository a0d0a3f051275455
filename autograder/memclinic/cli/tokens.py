"""`memclinic tokens`: who may use a runner."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from memclinic.cli.output import Json, print_rows
from memclinic.errors import UnusableInput

if TYPE_CHECKING:
    from memclinic.grading import layout
    from memclinic.runner.tokens import Store

app = Typer(help="Issue and revoke a runner's tokens, also while it runs.", no_args_is_help=True)


class Role(StrEnum):
    room = "room"
    student = "student"
    presenter = "presenter"
    grader = "grader"


Course = Annotated[
    Path | None,
    Option(metavar="DIR", help="The course that the runner serves. It keeps the tokens."),
]
State = Annotated[Path | None, Option(metavar="DIR", help="Keep the tokens in this folder.")]
Name = Annotated[str, Argument(help="A student's ID, or a name that tells graders apart.")]


def _opened(course: Path | None, state: Path | None) -> tuple["layout.Course | None", "Store"]:
    from memclinic.runner import tokens

    store = tokens.Store(state or tokens.folder_for(course))
    if not course:
        return None, store
    from memclinic.grading import layout

    return layout.Course(course), store


def _check(role: Role, name: str) -> None:
    if role == Role.student and not name:
        raise UnusableInput("Give the student's ID too.")
    if role in (Role.room, Role.presenter) and name:
        raise UnusableInput(f"There is one token for the {role}, and it has no name.")


@app.command()
def issue(role: Role, name: Name = "", course: Course = None, state: State = None) -> None:
    """Print a new token. It replaces the holder's old one, and cannot be shown again."""
    _check(role, name)
    print(_opened(course, state)[1].issue(role.value, name))


@app.command()
def revoke(role: Role, name: Name = "", course: Course = None, state: State = None) -> None:
    """Make a token stop working."""
    _check(role, name)
    _opened(course, state)[1].revoke(role.value, name)
    print("The token no longer works.")


@app.command("list")
def list_tokens(course: Course = None, state: State = None, as_json: Json = False) -> None:
    """Show who has a token."""
    store = _opened(course, state)[1]
    print_rows([asdict(holder) for holder in store.holders()], as_json)
    print(f"The tokens are kept in {store.folder}.", file=sys.stderr)


@app.command()
def roster(
    output: Annotated[Path, Option("--output", "-o", help="A new CSV file for the tokens.")],
    people: Annotated[
        Path | None, Argument(metavar="[ROSTER]", help="By default, the course's.")
    ] = None,
    course: Course = None,
    state: State = None,
) -> None:
    """Issue a token to each student on a roster who has none."""
    from memclinic.grading import roster as rosters
    from memclinic.grading import spreadsheets

    known, store = _opened(course, state)
    listed = rosters.read(people) if people else rosters.load(known) if known else []
    if all(person.anonymous for person in listed):
        raise UnusableInput(
            "Give a roster that names its students, or --course with a course that has a roster."
        )
    holders = {holder.key for holder in store.holders()}
    new = [
        p for p in listed if not p.anonymous and ("student", p.given_id.casefold()) not in holders
    ]
    if not new:
        print("Everyone on the roster has been given a token before.")
        return
    try:
        # The file is the only copy of the tokens, so it never replaces an earlier one.
        output.touch(mode=0o600, exist_ok=False)
        with store.issuing("student", [person.given_id for person in new]) as made:
            rows = [(p.given_id, p.name, p.email, made[p.given_id]) for p in new]
            text = spreadsheets.write([("id", "name", "email", "token"), *rows])
            output.write_text(text, encoding="utf-8-sig", newline="")
    except OSError as error:
        raise UnusableInput(f"{output}: {error.strerror}. No token was issued.") from None
    print(f"{len(new)} tokens are in {output}. Send each student theirs, and then delete the file.")
    if any(holder.role == "room" and not holder.revoked for holder in store.holders()):
        print("The join code works too, until you run `memclinic tokens revoke room`.")

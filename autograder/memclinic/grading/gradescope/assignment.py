"""What an archive knows of its course. It lies in the archive's course/, which no answer may read."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from memclinic import storage
from memclinic.checks.cases import packing
from memclinic.checks.cases.drawing import Owner
from memclinic.checks.remote.connections import Connection
from memclinic.errors import UnusableInput

FOLDER = "course"
RECORD = "assignment.json"
NOTEBOOK = "released.json"


@dataclass(frozen=True)
class Assignment:
    lesson: str
    points: dict[str, float]  # by exercise
    by_hand: dict[str, float]  # by question, those that are marked in Gradescope
    seed: int
    private_checks: dict[str, str]
    code: str  # with which the course's cases are drawn
    ids: list[list[str]]  # for each student on the roster, the IDs that are theirs alone
    runner: Connection | None
    minutes: float  # Gradescope's time limit

    def save(self, folder: Path) -> None:
        storage.save(folder / RECORD, **asdict(self))

    def owner_of(self, answer: str, users: list[Any]) -> Owner | None:
        """Whose case the answer must solve: any one of `users`, by whichever ID they drew it with."""
        names = [name for user in users for name in self._names_of(user)]
        owners = {owner.key: owner for owner in (Owner(name, self.code) for name in names)}
        with suppress(UnusableInput):  # the judge says what is wrong with it
            if (packed := packing.unpack(answer)) and packed.owner.key in owners:
                return owners[packed.owner.key]
        return next(iter(owners.values()), None)

    def _names_of(self, user: dict[str, Any]) -> list[str]:
        known = [str(user[field]) for field in ("email", "sid") if user.get(field)]
        for name in known:
            if listed := self._listed(name):
                return listed + [each for each in known if not self._listed(each)]
        login = str(user.get("email") or "").partition("@")[0]
        return known + [login] if login and not self._listed(login) else known

    def _listed(self, name: str) -> list[str]:
        key = Owner(name).key
        return next((ids for ids in self.ids if key in (Owner(each).key for each in ids)), [])


def load(folder: Path) -> Assignment:
    if not (fields := storage.load(folder / RECORD)):
        raise UnusableInput(f"{folder / RECORD} is missing. Upload the archive as it was made.")
    fields["runner"] = fields["runner"] and Connection(**fields["runner"])
    return Assignment(**fields)

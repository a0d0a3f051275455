"""Who may use a runner. Only the digests of tokens are stored."""

import fcntl
import hashlib
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.text import decode

LEARNERS = ("room", "student")
LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another on a projector
GROUPS = 4  # of four letters, which makes 79 bits: too many to guess, even from a stolen digest
SHORTEST_PUBLIC, LONGEST = 16, 500


@dataclass(frozen=True)
class Holder:
    role: str
    name: str = ""
    issued: str = ""
    revoked: bool = False  # it is remembered, so that a roster does not bring the holder back

    @property
    def key(self) -> tuple[str, str]:
        return self.role, self.name.casefold()


def folder_for(course: Path | None) -> Path:
    if course:
        return course / storage.FOLDER / "runner"
    return Path(
        os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "memclinic/runner"
    )


def read_given(path: Path, public: bool) -> str:
    """The token in a file of the user's own."""
    try:
        with path.open("rb") as file:
            token = decode(file.read(10 * LONGEST)).strip()
    except OSError as error:
        raise UnusableInput(f"{path}: {error.strerror}.") from None
    if not re.fullmatch(f"[!-~]{{1,{LONGEST}}}", token):
        raise UnusableInput(
            f"{path} must hold one token: a line of ASCII characters with no space."
        )
    if public and len(token) < SHORTEST_PUBLIC:
        raise UnusableInput(
            f"The token in {path} could be guessed. Other machines can reach this runner, so it "
            f"needs {SHORTEST_PUBLIC} characters or more. `openssl rand -hex 16` prints such a token."
        )
    return token


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _as_issued(token: str) -> str:
    """People type a code in capitals, or with spaces for its hyphens."""
    return re.sub(r"[\s-]", "", token).lower()


class Store:
    """The file is read again when it changes, so a running runner follows `memclinic tokens`.

    A `given` token takes the place of the stored join code, and is not stored.
    """

    def __init__(self, folder: Path, given: str = "") -> None:
        self.folder, self._file = folder.resolve(), folder.resolve() / "tokens.json"
        self._given = _digest(given) if given else ""
        self._content: bytes | None = None
        self._known: dict[str, Holder] = {}

    def find(self, token: str) -> Holder | None:
        if _digest(token) == self._given:
            return Holder("room")
        holder = self._current().get(_digest(_as_issued(token)))
        if not holder or holder.revoked or holder.role == "room" and self._given:
            return None
        return holder

    def holders(self) -> list[Holder]:
        return sorted(self._current().values(), key=lambda holder: holder.key)

    def issue(self, role: str, name: str = "") -> str:
        with self.issuing(role, [name]) as made:
            return made[name]

    @contextmanager
    def issuing(self, role: str, names: Iterable[str]) -> Iterator[dict[str, str]]:
        """Gives a token for each name. They replace the old ones, unless the block raises."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        made = {Holder(role, name, now): _new_token() for name in names}
        yield {holder.name: token for holder, token in made.items()}
        self._replace({_digest(_as_issued(token)): holder for holder, token in made.items()})

    def revoke(self, role: str, name: str = "") -> None:
        key = Holder(role, name).key
        found = {d: replace(h, revoked=True) for d, h in self._current().items() if h.key == key}
        if not found:
            whose = f"{role} {name}".strip()
            raise UnusableInput(f"{self.folder} holds no token for the {whose}.")
        self._replace(found)

    def _replace(self, entries: dict[str, Holder]) -> None:
        dropped = {holder.key for holder in entries.values()}
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self.folder / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                table = {d: h for d, h in self._current().items() if h.key not in dropped}
                storage.save(
                    self._file, tokens={d: asdict(h) for d, h in (table | entries).items()}
                )
        except OSError as error:
            raise UnusableInput(f"Cannot keep tokens in {self.folder}: {error.strerror}.") from None

    def _current(self) -> dict[str, Holder]:
        try:
            # Its bytes are compared, as two quick changes can leave the same time, size and inode.
            if (content := self._file.read_bytes()) != self._content:
                stored = (storage.load(self._file, "tokens") or {"tokens": {}})["tokens"]
                self._known = {digest: Holder(**fields) for digest, fields in stored.items()}
                self._content = content
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise UnusableInput(f"{self._file}: {error.strerror}.") from None
        except (TypeError, AttributeError):
            raise storage.Damaged(f"{self._file} is damaged. Restore it from a backup.") from None
        return self._known


def _new_token() -> str:
    return "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(GROUPS))

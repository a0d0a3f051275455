"""Which runner this user has chosen, if any. It is read afresh for each use, and costs no import."""

import ipaddress
import os
import re
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.text import read_source

RUNNER, TOKEN = "MEMCLINIC_RUNNER", "MEMCLINIC_TOKEN"
CA, PLAIN_HTTP, EVERY_CHECK = (f"{RUNNER}_{end}" for end in ("CA", "PLAIN_HTTP", "EVERY_CHECK"))
NONE = "none"  # as the value of RUNNER, it turns a remembered connection off
MOST_CA_BYTES = 1 << 20

_this_process = secrets.token_hex(16)


@dataclass(frozen=True)
class Connection:
    url: str
    token: str = field(repr=False)
    ca: str = field(default="", repr=False)  # the text of a private authority's certificate
    plain_http: bool = False  # whether the token may cross a network unencrypted
    every_check: bool = False  # whether to send the checks that this machine could run itself

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        with suppress(ValueError):
            return ipaddress.ip_address(host).is_loopback
        return host == "localhost"

    def checked(self) -> "Connection":
        """The same connection as it is compared and stored, if it is safe to use."""
        clean = replace(self, url=address(self.url), token=self.token.strip())
        clean.refuse_plain_http()
        if not re.fullmatch(r"[!-~]([ -~]{0,998}[!-~])?", clean.token):
            raise UnusableInput(
                "The token is empty, too long, or has a character that no token has. Copy it again."
            )
        return clean

    def refuse_plain_http(self) -> None:
        if self.url.startswith("http:") and not (self.is_loopback or self.plain_http):
            raise UnusableInput(
                f"With {self.url}, anyone on the network could read your token and your code. Use "
                "https or an SSH tunnel. On a network that you trust, allow it with "
                f"`memclinic connect --plain-http` or {PLAIN_HTTP}=1."
            )


def address(url: str) -> str:
    """One spelling for each runner. A path is kept, as a proxy may serve the runner under one."""
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.username is not None or parts.query or parts.fragment:
            raise UnusableInput(
                "A runner's address has no user name, `?` or `#`. The token is given separately."
            )
        is_plain = len(url) < 500 and url.isprintable() and " " not in url
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            usual = ":80" if parts.scheme == "http" else ":443"
            host = parts.netloc.lower().removesuffix(usual)
            return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
    raise UnusableInput(
        f"{url[:100]!r} is not a runner's address. One begins with https:// or http://, "
        "as in https://gpu.example.edu:8443."
    )


def read_token(path: Path) -> str:
    try:
        return read_source(path)
    except OSError as error:
        raise UnusableInput(f"Cannot read {path}: {error.strerror}.") from None


def read_ca(path: Path) -> str:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MOST_CA_BYTES)
    except OSError as error:
        raise UnusableInput(f"Cannot read the certificate {path}: {error.strerror}.") from None
    # Only certificates are kept, as the file may also hold a private key.
    blocks = re.findall(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----", content)
    if not blocks:
        raise UnusableInput(f"{path} holds no certificate in PEM format.")
    return b"\n".join(blocks).decode()


def record() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(folder, "memclinic", "runner.json")


def remembered() -> Connection | None:
    try:
        if not os.path.exists(record()) or not (fields := storage.load(record(), "url", "token")):
            return None
        texts = (str(fields.get(name, "")) for name in ("url", "token", "ca"))
        choices = {name: fields.get(name) is True for name in ("plain_http", "every_check")}
        return Connection(*texts, **choices).checked()  # type: ignore[arg-type]
    except OSError as error:
        raise UnusableInput(f"Cannot read {record()}: {error.strerror}.") from None
    except storage.Damaged:
        raise UnusableInput(f"{record()} is damaged. Run `memclinic connect URL` again.") from None


def remember(connection: Connection) -> None:
    try:
        record().parent.mkdir(parents=True, exist_ok=True)
        record().parent.chmod(0o700)  # first, so that nobody can read even the draft
        storage.save(record(), **asdict(connection))
        record().chmod(0o600)
    except OSError as error:
        raise UnusableInput(f"Cannot write {record()}: {error.strerror}.") from None


def forget() -> bool:
    """False if there was nothing to forget."""
    try:
        record().unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise UnusableInput(f"Cannot delete {record()}: {error.strerror}.") from None
    return True


def named() -> str:
    """The runner that the environment names, which goes before a remembered one."""
    return os.environ.get(RUNNER, "").strip()


def settings_for(url: str) -> Connection:
    """The remembered connection if it is to this runner, and otherwise one with no token or options."""
    blank = Connection(address(url), "")
    with suppress(UnusableInput):
        if (saved := remembered()) and saved.url == blank.url:
            return saved
    return blank


def current() -> Connection | None:
    """A remembered token goes only to its own runner, and TOKEN only to RUNNER."""
    if not named():
        return remembered()
    if named().lower() == NONE:
        return None
    found = settings_for(named())
    if not (token := os.environ.get(TOKEN) or found.token):
        raise UnusableInput(f"{RUNNER} names {found.url}, but {TOKEN} is not set.")
    return Connection(
        found.url,
        token,
        read_ca(Path(os.environ[CA])) if os.environ.get(CA) else found.ca,
        found.plain_http or os.environ.get(PLAIN_HTTP) == "1",
        found.every_check or os.environ.get(EVERY_CHECK) == "1",
    ).checked()


def learner() -> str:
    """A random id, by which a runner tells apart the people who share one join code."""
    path = record().with_name("learner.json")
    with suppress(OSError, UnusableInput):  # with no home to write in, each process is a learner
        if not (fields := storage.load(path, "id")):
            storage.save(path, id=_this_process)
        elif re.fullmatch(r"[0-9a-f]{32}", str(fields["id"])):
            return str(fields["id"])
    return _this_process

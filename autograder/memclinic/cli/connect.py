"""`memclinic connect`."""

import getpass
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from memclinic.errors import Unavailable, UnusableInput

if TYPE_CHECKING:
    from memclinic.checks.remote.connections import Connection
    from memclinic.checks.remote.wire import About


def connect(
    url: Annotated[str | None, Argument(metavar="[URL]")] = None,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="Read the token here, and do not ask for it.")
    ] = None,
    ca: Annotated[
        Path | None,
        Option(metavar="FILE", help="The certificate of the private authority behind its TLS."),
    ] = None,
    plain_http: Annotated[
        bool, Option("--plain-http", help="Allow http:// to another machine, unencrypted.")
    ] = False,
    every_check: Annotated[
        bool | None, Option(help="Send every check, so that the presenter's page counts it.")
    ] = None,
    forget: Annotated[bool, Option("--forget", help="Forget the runner and its token.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Use the runner at URL for whatever this machine cannot run. With no URL, show the one in use."""
    from memclinic.checks.remote import connections

    if forget and url or not url and (token_file or ca or plain_http or every_check is not None):
        raise UnusableInput("--forget goes without a URL, and the other options go with one.")
    if forget:
        print("The runner is forgotten." if connections.forget() else "No runner was remembered.")
        if connections.named().lower() not in ("", connections.NONE):
            print(f"{connections.RUNNER} still names one. Unset it too.", file=sys.stderr)
    elif url:
        before = connections.settings_for(url)
        wanted = replace(
            before,
            ca=connections.read_ca(ca) if ca else before.ca,
            plain_http=plain_http or before.plain_http,
            every_check=before.every_check if every_check is None else every_check,
        )
        _join(wanted, token_file, as_json)
    else:
        _show(as_json)


def _join(wanted: "Connection", token_file: Path | None, as_json: bool) -> None:
    from memclinic.checks.remote import client, connections

    wanted.refuse_plain_http()
    connection = replace(wanted, token=_token(wanted.url, token_file)).checked()
    try:
        about = client.about(connection)
    except Unavailable as error:
        raise UnusableInput(f"{error} Nothing was changed.") from None
    connections.remember(connection)
    _describe(connection, about, "", as_json)
    if not as_json:
        print("Notebooks that are open use it from their next cell.")
    if connections.named() and not _is_named(connection.url):
        print(
            f"{connections.RUNNER} is set, and goes before this connection. Unset it.",
            file=sys.stderr,
        )


def _is_named(url: str) -> bool:
    from memclinic.checks.remote import connections

    try:
        return connections.address(connections.named()) == url
    except UnusableInput:
        return False


def _token(url: str, token_file: Path | None) -> str:
    from memclinic.checks.remote.connections import TOKEN, named, read_token

    if token_file:
        return read_token(token_file)
    if os.environ.get(TOKEN) and (not named() or _is_named(url)):
        return os.environ[TOKEN]
    try:
        token = getpass.getpass("Token or join code: ") if sys.stdin.isatty() else input()
    except EOFError:
        token = ""
    if not token.strip():
        raise UnusableInput(
            f"No token was given. Type it when asked, use --token-file or set {TOKEN}."
        )
    return token


def _show(as_json: bool) -> None:
    from memclinic.checks.remote import client, connections

    if not (connection := connections.current()):
        print("null" if as_json else "No runner is connected. To use one: memclinic connect URL")
        return
    try:
        _describe(connection, client.about(connection), "", as_json)
    except Unavailable as error:
        _describe(connection, None, str(error), as_json)
        raise Exit(1) from None


def _describe(connection: "Connection", about: "About | None", problem: str, as_json: bool) -> None:
    from memclinic.checks.remote import connections

    source = connections.RUNNER if _is_named(connection.url) else str(connections.record())
    if as_json:
        facts = {"url": connection.url, "from": source, "every_check": connection.every_check}
        runner = about and about.model_dump()
        print(json.dumps(facts | {"runner": runner, "problem": problem or None}, indent=1))
        return
    if about:
        who = f" as {about.you}" if about.you else ""
        print(f"Connected to {connection.url}{who}. It has: {about.hardware}.")
        what = "Every check, and whatever" if connection.every_check else "Whatever"
        print(f"{what} this machine cannot run{',' * connection.every_check} goes there.")
    else:
        print(problem)
    if source == connections.RUNNER:
        print(f"The connection comes from {connections.RUNNER}.")
    else:
        print(f"The connection is kept in {source}. `memclinic connect --forget` removes it.")

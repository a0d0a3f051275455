"""The client against runners that misbehave, and the connection that a user keeps."""

import _thread
import json
import os
import socket
import ssl
import stat
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import trustme
from classroom import PREVIEW, RIGHT
from memclinic.checks import catalogue
from memclinic.checks.remote import client, connections, luggage, routing, transport, wire
from memclinic.checks.remote.routing import Route
from memclinic.checks.verdicts import BLIND, Verdict
from memclinic.checks.version import version
from memclinic.cli import app
from memclinic.errors import RunnerFault, Unavailable, UnusableInput
from memclinic.notebook import cards
from memclinic.running import folders
from memclinic.running.folders import File
from memclinic.running.programs import Program, Run
from typer.testing import CliRunner

ABOUT = {"version": version(), "hardware": "a mock", "lacking": {}}
QUEUED = {"id": "a", "state": "queued", "position": 3}
PASSED = {
    "kind": "check",
    "status": "passed",
    "points": 1,
    "message": "",
    "rows": [{"contract": ""}],
}


def done(result):
    return 200, {"id": "a", "state": "done", "result": result}


def refusal(status):
    return status, {"error": "code", "message": "Its own words."}


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's replies in turn, and the last one for ever."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        replies = [(200, QUEUED)] if self.command == "DELETE" else self.server.replies
        reply = replies.pop(0) if replies[1:] else replies[0]
        with suppress(OSError):
            if callable(reply):
                reply(self)
                return
            status, body = reply
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


def silence(handler):
    time.sleep(1)


def hang_up(handler):
    pass


def trickle(handler):
    for byte in b"HTTP/1.1 200 OK\r\nSlow: " + b"o" * 100:
        handler.wfile.write(bytes([byte]))
        time.sleep(0.02)


def flood(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while True:
        handler.wfile.write(bytes(1 << 20))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv(connections.RUNNER)
    monkeypatch.delenv(connections.TOKEN, raising=False)


@pytest.fixture
def mock():
    servers = []

    def start(*replies, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
        server.replies, server.seen = list(replies), []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def laptop(monkeypatch):
    """It lacks a GPU for every exercise. Calling it connects it to a runner."""
    monkeypatch.setattr(routing, "lacks_for", lambda exercise: "an NVIDIA GPU")
    monkeypatch.setattr(routing, "judge", lambda e, *_, **__: Verdict(e, not_run="No GPU."))
    monkeypatch.setattr(client, "RETRY_SECONDS", 0)
    return lambda url: connections.remember(connections.Connection(url, "secret"))


def judged(route=None):
    return (route or Route()).judge(catalogue.find(PREVIEW), RIGHT)


@pytest.mark.parametrize(
    ("replies", "words"),
    [
        ([refusal(401)], "refused your token"),
        ([refusal(409)], "another version"),
        ([refusal(413)], "too large"),
        ([refusal(429)], "no more requests"),
        (
            [refusal(503)],
            "is full, or is not ready. Try again in a moment. It said: Its own words.",
        ),
        ([refusal(500)], "HTTP status 500"),
        ([(202, QUEUED), refusal(404)], "restarted"),
        ([(202, QUEUED), hang_up], "broke off"),
        ([(502, b"<html>Bad Gateway")], "behind a proxy"),
        ([(307, b"")], "your token is not sent"),
        ([(200, b"<html>Please log in")], "not a runner's"),
        ([(200, b"[" * 100_000)], "not a runner's"),
        ([(200, QUEUED | {"id": "../x"})], "not a runner's"),
        ([(202, QUEUED), (200, QUEUED | {"id": "b"})], "another request"),
        ([done(None)], "no result"),
        ([done({"kind": "run"})], "no result"),
        ([done(PASSED | {"status": "failed"})], "not a runner's"),
        ([done(PASSED | {"rows": []})], "not a runner's"),
        ([flood], "far too large"),
        ([silence], "did not answer in time"),
        ([trickle], "did not answer in time"),
        ([(202, QUEUED)], "still in its queue"),
    ],
)
def test_a_runner_in_trouble_gives_not_run_with_the_reason(
    mock, laptop, monkeypatch, replies, words
):
    monkeypatch.setattr(client, "CANCEL_SECONDS", 0)
    monkeypatch.setattr(wire, "MOST_REPLY_BYTES", 1 << 20)
    laptop((server := mock(*replies)).url)
    is_slow = "in time" in words or "queue" in words
    verdict = judged(Route(patience=0.3 if is_slow else None)).value
    assert (verdict.status, verdict.points) == ("not_run", None)
    assert verdict.message.startswith("This needs an NVIDIA GPU.") and words in verdict.message
    assert all(path.startswith("/v1/jobs") for _, path, _ in server.seen) and len(server.seen) < 20


def test_a_runner_that_is_down_is_asked_once_by_each_command(mock, laptop):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        laptop(f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "cannot be reached" in judged().value.message
    laptop((server := mock(refusal(503), done(PASSED))).url)
    route = Route()
    assert [judged(route).value.status for _ in range(3)] == ["not_run"] * 3
    assert len(server.seen) == len(route.remarks()) == 1
    assert judged().value.status == "passed"


def test_a_wait_shows_its_place_and_survives_a_dropped_connection(mock, laptop, monkeypatch):
    monkeypatch.setattr("memclinic.checks.remote.errands.BRIEF_SECONDS", 0)
    later = [(200, QUEUED | {"position": 1}), hang_up, (200, {"id": "a", "state": "running"})]
    laptop(mock((202, QUEUED), *later, done(PASSED)).url)
    shown = []
    assert judged(Route(show=lambda text, _: shown.append(text))).value.status == "passed"
    assert [text[:16] for text in shown] == [
        "You are number 3",
        "You are number 1",
        "Running on the r",
    ]


def test_an_interrupt_cancels_the_job_even_while_it_is_being_sent(mock, laptop):
    def interrupt(handler):
        _thread.interrupt_main()
        time.sleep(0.2)
        handler.wfile.write(b"HTTP/1.0 202 OK\r\n\r\n" + json.dumps(QUEUED).encode())

    laptop((server := mock(interrupt)).url)
    with pytest.raises(KeyboardInterrupt):
        judged()
    assert server.seen[-1][:2] == ("DELETE", "/v1/jobs/a")


def test_what_a_runner_sends_stays_text(mock, laptop):
    text = '"><script>`<img src=x>`\x1b[2J'
    picture = {"text": text, "png": "AAAA"}
    fault = {"kind": text, "headline": text, "detail": text, "log": text, "lines": {1: text}}
    row = {"contract": text, "remark": text, "account": text, "fault": fault | {"picture": picture}}
    failed = {
        "status": "failed",
        "rows": [row],
        "changes": text,
        "run": {"output": [text, picture]},
    }
    laptop(mock(done(PASSED | failed)).url)
    card = cards.of_verdict(judged().value)
    assert card.html.count("&lt;script&gt;") == 10 and card.html.count("<img") == 2
    assert "<script" not in card.html and "\x1b" not in card.text


@pytest.mark.parametrize("local", [Verdict(None, not_run=BLIND), RunnerFault("No space left.")])
def test_a_machine_that_proves_unable_turns_to_the_runner(mock, laptop, monkeypatch, local):
    def judge(*_, **__):
        if isinstance(local, Exception):
            raise local
        return local

    monkeypatch.setattr(routing, "lacks_for", lambda exercise: None)
    monkeypatch.setattr(routing, "judge", judge)
    monkeypatch.setattr(Route, "guard_is_blind", False)
    laptop((server := mock(done(PASSED))).url)
    assert judged().runner == server.url


@pytest.mark.parametrize(
    "kept", [{}, {"not_run": "x", "broken": True}, {"not_run": "x", "held": "x"}]
)
def test_what_this_machine_has_decided_is_not_sent(mock, laptop, monkeypatch, kept):
    monkeypatch.setattr(routing, "lacks_for", lambda exercise: None)
    monkeypatch.setattr(routing, "judge", lambda e, *_, **__: Verdict(e, **kept))
    laptop((server := mock(refusal(503))).url)
    assert judged().notes == server.seen == []
    monkeypatch.setenv(connections.RUNNER, server.url)
    monkeypatch.setenv(connections.EVERY_CHECK, "1")
    assert judged().notes[0].startswith("This ran on this machine. The runner at") and server.seen


def connect(*words, token="secret\n"):
    return CliRunner().invoke(app, ["connect", *map(str, words)], input=token)


def test_connect_proves_the_token_and_keeps_it_private(mock):
    server = mock((200, ABOUT), refusal(401), (200, ABOUT | {"version": "0"}), (200, ABOUT))
    assert "a mock" in connect(f" {server.url.upper()}/ ", token=" secret\r\n").stdout
    assert server.seen == [("GET", "/v1/runner", "Bearer secret")]
    assert stat.S_IMODE(connections.record().stat().st_mode) == 0o600
    for words in ("refused your token", "another version"):
        assert words in str(connect(server.url, token="other\n").exception)
    assert connections.current() == connections.Connection(server.url, "secret")
    shown = connect("--json").stdout
    assert json.loads(shown)["url"] == server.url and "secret" not in shown
    assert "forgotten" in connect("--forget").stdout and "No runner" in connect().stdout


def test_a_new_token_keeps_the_options_of_its_own_runner_only(mock):
    server, other = mock((200, ABOUT)), mock((200, ABOUT))
    connect(server.url, "--every-check", "--plain-http")
    connect(server.url, token="new\n")
    assert connections.current() == connections.Connection(server.url, "new", "", True, True)
    connect(server.url, "--no-every-check")
    assert connections.current() == connections.Connection(server.url, "secret", "", True, False)
    connect(other.url)
    assert connections.current() == connections.Connection(other.url, "secret")


@pytest.mark.parametrize(
    ("url", "token", "words"),
    [
        ("http://gpu.invalid:8765", "x", "--plain-http"),
        ("http://localhost.invalid", "x", "--plain-http"),
        ("gpu.invalid:8765", "x", "begins with https://"),
        ("https://gpu.invalid:port", "x", "not a runner's address"),
        ("https://me:word@gpu.invalid", "x", "no user name"),
        ("https://gpu.invalid", "", "No token"),
        ("https://gpu.invalid", "naïve", "Copy it again"),
    ],
)
def test_connect_refuses_before_it_sends_anything(monkeypatch, url, token, words):
    monkeypatch.delattr(transport.Link, "start")
    assert words in str(connect(url, token=token).exception)
    assert not connections.record().exists()


def test_a_private_authority_is_trusted_only_when_given(mock, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    (pem := tmp_path / "ca.pem").write_bytes(
        authority.private_key_pem.bytes() + authority.cert_pem.bytes()
    )
    server = mock((200, ABOUT), tls=tls)
    assert "--ca FILE" in str(connect(server.url).exception) and not server.seen
    assert connect(server.url, "--ca", pem).exit_code == 0
    pem.unlink()
    assert connect().exit_code == 0 and "PRIVATE" not in connections.record().read_text()


def test_a_token_goes_only_to_the_runner_that_it_was_given_for(mock, laptop, monkeypatch):
    first, second, proxy = (mock(done(PASSED)) for _ in range(3))
    laptop(first.url)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv(connections.RUNNER, second.url)
    assert f"{connections.TOKEN} is not set" in judged().value.message
    monkeypatch.setenv(connections.TOKEN, "second")
    judged()
    monkeypatch.delenv(connections.RUNNER)
    judged()
    monkeypatch.setenv(connections.RUNNER, "none")
    assert judged().value.message == "No GPU."
    tokens = [[token for *_, token in server.seen] for server in (first, second, proxy)]
    assert tokens == [["Bearer secret"], ["Bearer second"], []]


def test_a_damaged_connection_costs_only_what_needs_the_runner(laptop):
    laptop("https://gpu.invalid")
    connections.record().write_text("{")
    assert "memclinic connect URL" in judged().value.message
    with pytest.raises(UnusableInput, match="damaged"):
        connections.current()


def test_arrays_past_the_limit_are_not_sent(mock, laptop, monkeypatch, tmp_path):
    monkeypatch.setattr(Route, "guard_is_blind", True)
    laptop((server := mock(refusal(413))).url)
    program = Program("python", "", inputs={"a": np.broadcast_to(0, 1 << 40)}, cwd=tmp_path)
    routed = Route(lambda program: Run()).run(program)
    assert "8 MB of --input" in routed.notes[0] and not server.seen


def test_only_the_files_that_a_cell_names_travel(tmp_path):
    texts = {"gate.py": "from parts.lens import x", "parts/__init__.py": "", "parts/lens.py": ""}
    texts |= {"my model.engine": "old", "edited.txt": "old", "diary.txt": "", ".env": ""}
    texts |= {"a.ipynb": "", "built": "\x7fELF"}
    (tmp_path / "parts").mkdir()
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    source = "import gate, numpy\nf('my model.engine', './edited.txt', '.env', 'a.ipynb', 'built', 'b.pt')"
    packed = luggage.pack(Program("python", source, cwd=tmp_path), whole_folder=False)
    assert sorted(packed.files) == sorted(list(texts)[:5])
    (tmp_path / "edited.txt").write_text("meanwhile")
    welcome, refused = ["my model.engine", "b.pt", "3.png"], ["edited.txt", "diary.txt", "numpy.py"]
    remark = luggage.unpack(packed, dict.fromkeys(welcome + refused, File(b"new")))
    assert {p.name for p in tmp_path.glob("*.*") if p.read_bytes() == b"new"} == set(welcome)
    assert ", ".join(refused) in remark
    with (tmp_path / "b.pt").open("wb") as large:
        large.truncate(1 << 32)
    with pytest.raises(Unavailable, match="b.pt goes past"):
        luggage.pack(Program("python", source, cwd=tmp_path), whole_folder=False)


def test_a_cell_that_writes_the_same_again_gets_no_remark(tmp_path):
    program = Program("python", "save(f'{n}.png')", cwd=tmp_path)
    remarks = [
        luggage.unpack(luggage.pack(program, whole_folder=False), {"1.png": File(content)})
        for content in (b"one", b"one", b"two")
    ]
    assert remarks[:2] == ["", ""] and "until you delete it" in remarks[2]


def test_a_refused_token_is_to_be_mended_where_it_came_from(mock, laptop, monkeypatch):
    laptop((server := mock(refusal(401))).url)
    assert "memclinic connect URL" in judged().value.message
    monkeypatch.setenv(connections.RUNNER, server.url)
    monkeypatch.setenv(connections.TOKEN, "old")
    assert f"Set {connections.TOKEN} to" in judged().value.message


def test_no_build_travels_either_way_or_is_spoken_of(tmp_path):
    kept = ["app/CMakeLists.txt", "app/src/main.cpp"]
    built = ["app/build/link.txt", "app/out/CMakeCache.txt", "app/out/x.txt", "app/CMakeCache.txt"]
    for name in [*kept, *built, "app/x.so"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("\x7fELF" * name.endswith(".so"))
    os.truncate(tmp_path / "app/x.so", 2 * folders.MOST_BYTES)
    program = Program("sh", "cd app; cat app/out/x.txt app/build/", cwd=tmp_path)
    assert sorted(luggage.pack(program, whole_folder=False).files) == kept
    assert folders.read(tmp_path) == (dict.fromkeys(kept, File(b"")), [])


@pytest.mark.parametrize("name", ["../x", "/x", "C:/x", "a\\..\\x", ".bashrc", "a/.git/x", "nul"])
def test_no_file_from_the_other_side_leaves_its_folder(name):
    with pytest.raises(wire.Malformed):
        wire.read(wire.RunResult, json.dumps({"files": {name: {"content": ""}}}))

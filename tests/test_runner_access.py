"""Who gets into a runner, and what is refused at its door."""

import csv
import json
import socket
import ssl

import httpx
import pytest
import trustme
from classroom import PREVIEW, memclinic
from hypothesis import given, settings
from hypothesis import strategies as st
from memclinic.cli.runner import _invitation
from memclinic.runner import bodies, warming
from memclinic.runner.limits import Limits, Refusal
from memclinic.runner.server import Endpoint
from memclinic.runner.tokens import Store
from serving import Caller, HeldWorkers, serving


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    limits = {"request_bytes": 1 << 20, "stored_bytes": 1 << 19, "silence_seconds": 0.4}
    limits |= {"requests_per_second": 0.01, "request_burst": 5, "wrong_tokens_per_minute": 3}
    folder, endpoint = tmp_path_factory.mktemp("tokens"), Endpoint(behind_proxy=True)
    with serving(folder, workers=HeldWorkers(), endpoint=endpoint, **limits) as served:
        yield served


def status(door, token, address="192.0.2.1"):
    return (
        Caller(door, token, headers={"X-Forwarded-For": address}).send("GET", "runner").status_code
    )


def tokens(door, *arguments):
    return memclinic("tokens", *arguments, "--state", door.store.folder)


def test_guessing_is_limited_but_a_right_token_from_there_always_works(door):
    assert [status(door, f"guess-{n}", f"2001:db8::{n}") for n in range(5)] == [401] * 3 + [429] * 2
    assert status(door, door.token, "2001:db8::1") == 200
    assert status(door, door.token.upper().replace("-", " ")) == 200
    assert status(door, door.presenter) == 403
    assert httpx.get(f"{door.url}/v1/runner", trust_env=False).json()["error"] == "wrong-token"


def test_a_rosters_tokens_are_stored_hashed_and_revoked_while_it_runs(door, tmp_path):
    (people := tmp_path / "class.csv").write_text("ID,Name\ns1,Test One\ns2,=Test Two\n")
    assert tokens(door, "roster", people, "-o", people).returncode == 2
    assert tokens(door, "roster", people, "-o", out := tmp_path / "out.csv").returncode == 0
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    first, second = (row["token"] for row in rows)
    assert out.stat().st_mode & 0o077 == 0 and rows[1]["name"].startswith("'=")
    stored = "".join(path.read_text() for path in door.store.folder.iterdir())
    assert first not in stored and first.replace("-", "") not in stored
    assert Caller(door, first).send("GET", "runner").json()["you"] == "student s1"

    assert tokens(door, "revoke", "student", "S1").returncode == 0
    assert tokens(door, "revoke", "student", "nobody").returncode == 2
    people.write_text("ID\ns1\ns2\ns3\n")
    tokens(door, "roster", people, "-o", later := tmp_path / "later.csv")
    assert [line[:2] for line in later.read_text().splitlines()[1:]] == ["s3"]
    assert (status(door, first), status(door, second)) == (401, 200)
    listed = json.loads(tokens(door, "list", "--json").stdout)
    assert [row["name"] for row in listed if row["revoked"]] == ["s1"]
    assert status(door, tokens(door, "issue", "student", "s1").stdout.strip()) == 200
    assert Store(door.store.folder).find(second).name == "s2"


def test_a_damaged_store_lets_nobody_in_and_is_not_replaced(door):
    file = door.store.folder / "tokens.json"
    whole = file.read_bytes()
    file.write_bytes(whole[:50])
    outcome = status(door, door.token), tokens(door, "issue", "room").returncode, file.read_bytes()
    file.write_bytes(whole)
    assert outcome == (503, 2, whole[:50])


def test_a_join_code_is_shown_once_and_lasts_until_it_is_replaced(tmp_path):
    def code(new_code=False):
        lines = _invitation("http://127.0.0.1:1", Endpoint(), Store(tmp_path), None, new_code)
        return next((line.split()[-1] for line in lines if line.startswith("Join code")), None)

    first = code()
    assert code() != first and Store(tmp_path).find(first).role == "room"
    assert not Store(tmp_path, "given").find(first)
    assert Store(tmp_path).find(code(new_code=True)) and not Store(tmp_path).find(first)
    Store(tmp_path).issue("student", "s1")
    Store(tmp_path).revoke("room")
    assert code() is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "--tls-cert"),
        (["--tls-cert", "short"], "for TLS"),
        (["--tls-key", "short"], "needs --tls-cert"),
        (["--token-file", "empty"], "must hold one token"),
        (["--token-file", "absent"], "No such file"),
        (["--token-file", "short", "--behind-proxy"], "could be guessed"),
        (["--course", "."], "is not a course"),
        (["--port", "TAKEN"], "already in use"),
    ],
)
def test_it_does_not_start_unsafely(door, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "short").write_text("secret\n")
    options = [door.port if word == "TAKEN" else word for word in options]
    done = memclinic("runner", "--port", 0, "--state", "state", *options)
    assert done.returncode == 2 and cause in done.stderr
    assert not (tmp_path / "state").exists()


def test_tls(tmp_path):
    authority, trust = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "pem"
    )
    with serving(tmp_path, workers=HeldWorkers(), endpoint=Endpoint(certificate=pem)) as served:
        assert served.url.startswith("https://")
        assert Caller(served, verify=trust).send("GET", "runner").json()["limits"]["queue"] == 500


def test_what_failed_its_canary_is_said_to_be_lacking(door, monkeypatch):
    monkeypatch.setitem(warming.unproved, "tensorrt", "It crashed.")
    door.service.survey()
    assert Caller(door).send("GET", "runner").json()["lacking"]["tensorrt"] == "It crashed."


def test_a_flood_is_refused_to_its_sender_alone(door):
    flooder = Caller(door)
    replies = [flooder.send("GET", "runner") for _ in range(6)]
    assert [reply.status_code for reply in replies] == [200] * 5 + [429]
    assert replies[-1].headers["Retry-After"] and status(door, door.token) == 200


@pytest.mark.parametrize(
    ("fields", "code", "error"),
    [
        ({"version": "other", "kind": "future"}, 409, "another-version"),
        ({"exercise": PREVIEW, "digest": "edited"}, 409, "another-version"),
        ({"exercise": "99-none"}, 422, "unknown-exercise"),
        ({"source": 3}, 422, "malformed"),
        ({"source": "", "seconds": 301}, 422, "too-long"),
        ({"source": json.loads("[" * 20 + "]" * 20)}, 422, "too-deep"),
        ({"source": [0] * 30_000}, 413, "too-large"),
        ({"source": "x" * (2 << 20)}, 413, "too-large"),
        ({"source": "x" * 600_000}, 503, "full"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(door, fields, code, error):
    reply = Caller(door).post(**fields)
    assert (reply.status_code, reply.json()["error"]) == (code, error)


def test_every_refusal_has_one_form(door):
    learner = Caller(door)
    replies = [learner.send("GET", path) for path in ("nothing", "jobs", "jobs/a?wait=nan")]
    replies += [learner.send("POST", "jobs", content=body) for body in (b"", b"\x80\x04N.")]
    assert [reply.status_code for reply in replies] == [404, 405, 422, 422, 422]
    assert all(reply.json().keys() == {"error", "message"} for reply in replies)


def test_nothing_huge_or_slow_is_waited_for(door):
    start = f"POST /v1/jobs HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {door.token}\r\n"
    expected = {
        f"{start}Content-Length: 9000000000\r\n\r\n": b"HTTP/1.1 413",
        f"{start}Content-Length: 9\r\n\r\n{{": b"HTTP/1.1 408",
        start: b"",
    }
    connections = {
        text: socket.create_connection(("127.0.0.1", door.port), 20) for text in expected
    }
    for text, connection in connections.items():
        connection.sendall(text.encode())
    for text, connection in connections.items():
        with connection, connection.makefile("rb") as reply:
            assert reply.read()[:12] == expected[text]


def test_a_body_of_unstated_length_is_cut_off(tmp_path):
    with serving(tmp_path, workers=HeldWorkers(), request_bytes=1000) as served:
        assert (
            Caller(served).send("POST", "jobs", content=iter([b" " * 600] * 2)).status_code == 413
        )


def depth(value):
    inside = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, inside), default=0) if isinstance(value, dict | list) else 0


TEXTS = st.text('[]{}"\\,a', max_size=6)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    st.recursive(
        TEXTS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2)
    )
)
def test_nesting_is_measured_exactly_whatever_the_strings_hold(value):
    body = json.dumps([value]).encode()
    bodies.check_shape(body, Limits(nesting=depth(value) + 1))
    with pytest.raises(Refusal):
        bodies.check_shape(body, Limits(nesting=depth(value)))

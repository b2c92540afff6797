"""Logins, the token, TLS, and the checks of host, origin and size."""

import json
import ssl
import subprocess
import tomllib
from contextlib import ExitStack
from datetime import timedelta

import pytest
from pydantic import ValidationError

from sinterwatch.config.load import load_config
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import utc_now
from sinterwatch.passwords import hash_password, hash_token, password_matches
from sinterwatch.service import checks
from sinterwatch.web.app import MAX_BODY_BYTES, PUBLIC_VIEWS, VIEWS
from sinterwatch.web.server import WebServer
from sinterwatch.web.settings import WebSettings
from tests.support.daemon import SINTERWATCH, sinterwatch
from tests.support.page import serving, visitor

PASSWORD, TOKEN = "пароль with spaces", "a-token-for-tests"
LOGINS = {"shift-a": hash_password(PASSWORD)}
WRITE = "sinterwatch.web.sessions.write_atomically"
GUARDED = [
    address.format(camera="strand1", id="0", version="v1").split()
    for address, view in VIEWS.items()
    if view not in PUBLIC_VIEWS
]
ACTIONS = [path for method, path in GUARDED if method == "POST"]


@pytest.fixture
def locked(plant):
    with (
        serving(
            plant, logins=LOGINS, token=hash_token(TOKEN), hosts=["Sinter.plant.test"]
        ) as server,
        visitor(server, follow_redirects=False) as client,
    ):
        yield client


def sign_in(client, password=PASSWORD, user="shift-a", **fields):
    return client.post("/login", data={"user": user, "password": password} | fields)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"listen": "0.0.0.0:8814"}, "needs .web.logins"),
        ({"listen": "[::]:8814", "token": hash_token(TOKEN)}, "needs .web.logins"),
        ({"listen": "sinter.plant.test:8814"}, "needs .web.logins"),
        ({"hosts": ["sinter.plant.test"]}, "needs .web.logins"),
        ({"listen": "0.0.0.0:8814", "logins": LOGINS}, "sent unencrypted"),
        ({"logins": {"shift-a": "hunter22"}}, "not a password hash"),
        ({"logins": LOGINS, "token": "hunter22"}, "not a token hash"),
        ({"logins": LOGINS, "hosts": ["https://sinter.plant.test:8814"]}, "only a host name"),
        ({"tls_key": "key.pem"}, "needs tls_certificate"),
    ],
)
def test_unsafe_settings_are_refused_without_showing_a_secret(settings, cause):
    with pytest.raises(ValidationError, match=cause) as refusal:
        WebSettings(**settings)
    assert "hunter22" not in str(refusal.value)


def test_an_anonymous_user_sees_and_does_nothing(locked, plant):
    plant.raise_alarm()
    for method, path in GUARDED:
        answer = locked.request(method, path, params={"token": "wrong"})
        assert answer.status_code == 401 or answer.headers["location"].startswith("/login"), path
    page = locked.get("/login")
    assert page.status_code == 200
    assert "strand1" not in page.text
    assert locked.get("/healthz").json() == {"healthy": True, "problems": []}
    assert not plant.actions


def test_the_token_reads_but_never_acts(locked, plant):
    alarm = plant.raise_alarm()
    picture = locked.get("/cameras/strand1/key-frame.jpg", params={"token": TOKEN})
    assert picture.headers["content-type"] == "image/jpeg"
    bearer = {"authorization": f"Bearer {TOKEN}"}
    assert locked.get("/api/overview", headers=bearer).json()["alarms"][0]["active"]
    form = {"action": "acknowledge", "alarm": alarm.alarm}
    assert {locked.post(path, data=form, headers=bearer).status_code for path in ACTIONS} == {403}
    assert plant.alarm().state == "unacknowledged"


def test_a_wall_display_moves_its_token_from_the_address_to_a_cookie(locked):
    answer = locked.get("/", params={"token": TOKEN, "trend": "1 h"})
    assert answer.headers["location"] == "/?trend=1+h"
    page = locked.get("/")
    assert "Read-only" in page.text
    assert TOKEN not in page.text


def test_an_operator_acts_under_their_name_until_signing_out(locked, plant):
    alarm = plant.raise_alarm()
    cookie = sign_in(locked).headers["set-cookie"]
    assert "HttpOnly" in cookie
    locked.post("/alarms", data={"action": "acknowledge", "alarm": alarm.alarm, "user": "other"})
    locked.post("/logout")
    assert [action[:2] for action in plant.actions] == [
        ("shift-a", "sign in"),
        ("shift-a", "acknowledge"),
        ("shift-a", "sign out"),
    ]
    assert locked.get("/api/overview", headers={"cookie": cookie.split(";")[0]}).status_code == 401


def test_a_session_outlasts_a_restart_but_not_a_new_password_or_its_time(plant):
    def status(logins):
        with serving(plant, logins=logins) as server, visitor(server, cookies=cookies) as client:
            return client.get("/api/overview").status_code

    with serving(plant, logins=LOGINS) as server, visitor(server) as client:
        sign_in(client)
        cookies = dict(client.cookies)
    assert status(LOGINS) == 200

    file = plant.state_dir / "sessions.json"
    assert not any(cookie in file.read_text() for cookie in cookies.values())
    saved = json.loads(file.read_text())
    assert status({"shift-a": hash_password("another password")}) == 401
    assert status(LOGINS) == 401  # the old password, put back, revives nothing
    for session in saved["sessions"].values():
        session["expires"] -= 15 * 3600
    file.write_text(json.dumps(saved))
    assert status(LOGINS) == 401


def refuse(*_, **__):
    raise OSError("the disk refuses")


def test_signing_in_needs_no_disk(locked, monkeypatch):
    monkeypatch.setattr(WRITE, refuse)
    sign_in(locked)
    assert locked.get("/api/overview").status_code == 200


@pytest.mark.parametrize("broken", [1, 2, 3], ids=["full", "read-only folder", "read-only disk"])
@pytest.mark.parametrize("repaired", [False, True])
def test_a_restart_does_not_undo_a_sign_out(plant, monkeypatch, broken, repaired):
    with serving(plant, logins=LOGINS) as server, visitor(server) as client:
        sign_in(client)
        cookies = dict(client.cookies)
        for operation in [WRITE, "pathlib.Path.unlink", "os.truncate"][:broken]:
            monkeypatch.setattr(operation, refuse)
        assert ("read-only" in client.post("/logout").text) == (broken == 3)
        if repaired:
            monkeypatch.undo()
    with serving(plant, logins=LOGINS) as server, visitor(server, cookies=cookies) as client:
        assert client.get("/api/overview").status_code == 401


def test_logins_and_the_token_apply_at_a_reload(plant):
    def status(client, **query):
        return client.get("/api/overview", params=query).status_code

    logins = dict.fromkeys(["kept", "changed", "removed"], LOGINS["shift-a"])
    before = {"listen": "127.0.0.1:0", "logins": logins, "token": hash_token(TOKEN)}
    after = {"kept": logins["kept"], "changed": hash_password("another password")}
    with serving(plant, **before) as server, ExitStack() as stack:
        nobody, *users = (stack.enter_context(visitor(server)) for _ in range(4))
        for client, name in zip(users, logins, strict=True):
            sign_in(client, user=name)
        assert [status(client) for client in users] == [200] * 3
        server.apply(WebSettings(**before | {"logins": after, "token": hash_token("new")}))
        assert [status(client) for client in users] == [200, 401, 401]
        assert [status(nobody, token=token) for token in (TOKEN, "new")] == [401, 200]
        assert {sign_in(nobody, user=name).status_code for name in ("changed", "removed")} == {401}
        assert sign_in(nobody, "another password", "changed").status_code == 200
        server.apply(WebSettings(**before))
        assert [status(client) for client in users] == [200, 401, 401]


def test_a_reload_cannot_leave_an_exposed_page_without_logins():
    exposed = WebSettings(listen="192.0.2.1:8814", logins=LOGINS, allow_plain_http=True)
    with pytest.raises(InputError, match="until the next restart"):
        exposed.reloaded(WebSettings())


def test_guessing_is_slowed_and_leaves_no_password_in_the_log(locked, caplog):
    assert sign_in(locked, user=PASSWORD).status_code == 401
    assert [sign_in(locked, "wrong").status_code for _ in range(5)] == [401] * 4 + [429]
    assert sign_in(locked).status_code == 429
    assert [record.user for record in caplog.records] == ["unknown"] + ["shift-a"] * 4


@pytest.mark.parametrize("back", ["//other.test/", "/\\other.test", "https://other.test", "/\t/x"])
def test_signing_in_leads_to_no_other_site(locked, back):
    assert sign_in(locked, back=back).headers["location"] in ("/", "/%09/x")


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:3000", "null", ""])
def test_another_sites_page_cannot_act(client, plant, origin):
    form = {"action": "acknowledge", "alarm": plant.raise_alarm().alarm}
    for path in [*ACTIONS, "/login", "/logout"]:
        assert client.post(path, data=form, headers={"origin": origin}).status_code == 403
    assert not plant.actions


@pytest.mark.parametrize("host", ["other.test", "127.0.0.1.other.test", "192.0.2.1", "a b", "["])
def test_without_logins_only_loopback_names_are_answered(client, host):
    assert client.get("/api/overview", headers={"host": host}).status_code in (400, 421)
    assert client.get("/api/overview", headers={"host": "localhost:1"}).status_code == 200


def test_without_logins_nothing_is_answered_through_a_proxy(client):
    assert client.get("/api/overview", headers={"x-forwarded-for": "192.0.2.1"}).status_code == 421


def test_behind_a_proxy_the_listed_name_and_its_scheme_count(locked):
    proxy = {"host": "sinter.plant.test", "x-forwarded-proto": "https"}
    locked.headers.update(proxy | {"origin": "https://sinter.plant.test"})
    assert "Secure" in sign_in(locked).headers["set-cookie"]
    assert locked.get("/healthz", headers={"host": "other.test"}).status_code == 421


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_request_is_refused(client, chunked):
    body = b"x" * (MAX_BODY_BYTES + 1)
    assert client.post("/alarms", content=iter([body]) if chunked else body).status_code == 413


def make_certificate(folder):
    """It is valid for 30 days."""
    certificate, key = folder / "page.pem", folder / "page.key"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=page"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names, *files], check=True, capture_output=True)
    return certificate, key


def test_tls(plant, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with (
        serving(plant, logins=LOGINS, tls_certificate=certificate, tls_key=key) as server,
        visitor(server, verify=ssl.create_default_context(cafile=certificate)) as client,
    ):
        assert server.url.startswith("https://")
        page = sign_in(client)
        assert "Secure" in page.history[0].headers["set-cookie"]
        assert "strand1" in page.text
    with pytest.raises(InputError, match="matching pair"):
        WebServer(WebSettings(tls_certificate=certificate), plant, plant.state_dir)


def test_a_renewed_certificate_applies_at_a_reload_and_a_broken_one_does_not(plant, tmp_path):
    certificate, key = make_certificate(tmp_path)
    files = {"tls_certificate": certificate, "tls_key": key}
    with serving(plant, **files) as server:
        make_certificate(tmp_path)
        server.apply(WebSettings(**files))
        key.write_text("half a key")
        with pytest.raises(InputError, match="matching pair"):
            server.apply(WebSettings(**files))
        assert ssl.get_server_certificate(server.address) == certificate.read_text()


@pytest.mark.parametrize(("days", "text"), [(1, "valid until"), (31, "expired"), (-1, "clock")])
def test_check_reads_the_certificates_dates(tmp_path, monkeypatch, days, text):
    make_certificate(tmp_path)
    config = tmp_path / "sinterwatch.toml"
    config.write_text('state_dir = "."\n[web]\ntls_certificate = "page.pem"\ntls_key = "page.key"')
    monkeypatch.setattr(checks, "utc_now", lambda: utc_now() + timedelta(days))
    page = next(
        each for each in checks.check_all(load_config(config)) if each.subject == "web interface"
    )
    assert text in page.text and page.passed == (days == 1)


def test_the_login_command_prints_config_that_works(tmp_path):
    name = 'смена "А"'
    command = [*SINTERWATCH, "login", name]
    made = subprocess.run(command, input=f"{PASSWORD}\r\n", capture_output=True, text=True)
    token = sinterwatch("login", "--token")
    settings = WebSettings(**tomllib.loads(token.stdout + made.stdout)["web"])
    assert password_matches(PASSWORD, settings.logins[name])
    assert not password_matches(PASSWORD[1:], settings.logins[name])
    assert settings.token == hash_token(token.stderr.split()[-1])

    (config := tmp_path / "sinterwatch.toml").write_text(token.stdout + made.stdout)
    token = sinterwatch("login", "--token", "--config", config)
    assert load_config(config).web.token == hash_token(token.stderr.split()[-1])

    short = subprocess.run(command, input="short\n", capture_output=True, text=True)
    assert (short.returncode, short.stdout) == (2, "")
    assert "too short" in short.stderr

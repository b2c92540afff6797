import ssl
import subprocess
import weakref
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.errors import InputError
from sinterwatch.messages.names import escape_name
from sinterwatch.mqtt.connection import BrokerError, Connection
from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.probes import round_trip
from sinterwatch.mqtt.settings import MqttSettings
from tests.support.broker import Broker


def certificate(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
    subprocess.run(["openssl", "req", "-x509", *key, *files, *options], cwd=folder, check=True)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A broker that wants TLS, a client certificate and a password, and settings that have all."""
    folder = tmp_path_factory.mktemp("tls")
    for authority in ("ca", "stranger"):
        certificate(folder, authority)
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certificate(folder, "broker", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certificate(folder, "client", *signed)
    subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", "daemon", "a b"], check=True)
    (folder / "password").write_bytes(b"a b\r\n")
    broker = Broker(
        folder,
        f"cafile {folder}/ca.pem\ncertfile {folder}/broker.pem\nkeyfile {folder}/broker.key\n"
        f"require_certificate true\npassword_file {folder}/users",
    ).start()
    files = {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}
    paths = {key: folder / name for key, name in (files | {"password_file": "password"}).items()}
    yield folder, {"port": broker.port, "username": "daemon", **paths}
    broker.close()


def test_a_message_goes_round_through_tls(guarded):
    received = []
    connection = Connection(MqttSettings(**guarded[1]), "test", received.append)
    connection.open()
    connection.subscribe(["echo"])
    connection.publish("echo", "hello", retain=False)
    for _ in range(100):
        if not received:
            connection.poll(0.2)
    connection.close()
    assert [(each.topic, each.payload) for each in received] == [("echo", b"hello")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ca_file": "stranger.pem"}, "certificate verify failed"),
        ({"host": "localhost"}, "Hostname mismatch"),
        ({"cert_file": None, "key_file": None}, "."),
        ({"password": "wrong"}, "Not authorized"),
    ],
)
def test_a_refusal_names_its_cause(guarded, change, cause, monkeypatch):
    monkeypatch.chdir(guarded[0])
    connection = Connection(MqttSettings(**guarded[1] | change), "test", print)
    with pytest.raises(BrokerError, match=cause):
        connection.open()
    connection.drop()


def test_an_unreadable_certificate_is_bad_config(tmp_path):
    with pytest.raises(InputError, match="PEM"):
        MqttSettings(ca_file=tmp_path / "absent.pem").verify_files()


def test_a_ca_made_as_the_mosquitto_manual_says_passes_where_python_is_strict(guarded, monkeypatch):
    def as_python_3_13(default=ssl.create_default_context, **files):
        context = default(**files)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_python_3_13)
    round_trip(MqttSettings(**guarded[1]))


def test_under_systemd_a_changed_password_is_read(tmp_path, monkeypatch):
    for name in ("CREDENTIALS_SOURCE", "CREDENTIALS_DIRECTORY"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "mqtt-password").write_text("old")
        monkeypatch.setenv(name, str(tmp_path / name))
    source, settings = tmp_path / "CREDENTIALS_SOURCE" / "mqtt-password", MqttSettings(username="a")
    source.write_text("new\n")
    assert settings.read_password() == "new"
    source.write_text("")  # as it stays where the unit gets its credential from elsewhere
    assert settings.read_password() == "old"


def test_of_two_that_claimed_at_once_the_later_exits(broker, tmp_path):
    settings, received = MqttSettings(port=broker.port), []
    earlier, later = (Presence(settings, name, "replay", tmp_path) for name in "ba")
    connection = Connection(settings, "test", received.append)
    connection.open()
    connection.subscribe(["status"])
    for each in (earlier, later):
        connection.publish("status", each.status("online"), retain=True)
    while len(received) < 2:
        connection.poll(0.2)
    connection.close()
    earlier.check_conflict(received[1])
    with pytest.raises(InputError, match="held by the running instance b"):
        later.check_conflict(received[0])


@given(st.text(st.characters(codec=None)))
def test_any_text_stays_one_topic_level(text):
    assert not set(escape_name(text)) & set("/+#\0\n\uffff")
    assert unquote(escape_name(text), errors="surrogatepass") == text


def test_a_message_that_waits_does_not_keep_its_lost_connection(broker):
    waiting = []
    connection = Connection(MqttSettings(port=broker.port), "a", waiting.append, keep_session=True)
    connection.open()
    connection.subscribe(["bof/heats"])
    broker.publish("sinterwatch/bof/heats", {})
    while not waiting:
        connection.poll(0.2)
    connection.drop()
    client = weakref.ref(connection.client)  # it closes its wake-up sockets only when it is freed
    del connection
    assert client() is None
    waiting[0].ack()

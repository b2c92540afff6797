import re
from pathlib import Path

import pytest

from sinterwatch.config.load import load_config
from sinterwatch.errors import InputError
from tools import config_keys

ROOT = Path(__file__).parents[2]

WHOLE = """
state_dir = "state"
[mqtt]
host = "127.0.0.1"
port = 1883
prefix = "sinterwatch"
[metrics]
listen = "127.0.0.1:9814"
[web]
listen = "127.0.0.1:8814"
[cameras.Strand1]
source = "recordings/monday"
model = "models/strand1"
select = "every-frame"
fps = 9
normal = "正常"
[bof]
model = "models/bof"
"""


@pytest.fixture
def load(tmp_path):
    def load(content=WHOLE):
        path = tmp_path / "sinterwatch.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path)

    return load


def test_relative_paths_start_at_the_config(load, tmp_path):
    config = load()
    camera = config.cameras["Strand1"]
    paths = [config.state_dir, camera.path, camera.model, config.bof.model]
    relative = ["state", "recordings/monday", "models/strand1", "models/bof"]
    assert paths == [tmp_path / each for each in relative]
    assert load("").state_dir == tmp_path / "state"


def test_the_example_config_loads():
    assert load_config(ROOT / "deploy" / "sinterwatch.toml").cameras


def test_variables_override_single_keys(load, monkeypatch):
    monkeypatch.setenv("SINTERWATCH_MQTT__HOST", "localhost")
    monkeypatch.setenv("SINTERWATCH_MQTT__USERNAME", "007")
    monkeypatch.setenv("SINTERWATCH_MQTT__PASSWORD", "123456")
    monkeypatch.setenv("SINTERWATCH_CAMERAS__STRAND1__FPS", "0")
    monkeypatch.setenv("SINTERWATCH_METRICS__LISTEN", "[::1]:9000")
    config = load()
    assert config.metrics.listen == ("::1", 9000)
    assert (config.mqtt.host, config.mqtt.port, config.mqtt.username) == ("localhost", 1883, "007")
    assert config.mqtt.read_password() == "123456"
    assert (config.cameras["Strand1"].fps, config.cameras["Strand1"].normal) == (0, "正常")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(load, encoding):
    assert load(WHOLE.replace("\n", "\r\n").encode(encoding)) == load()


def test_windows_path_separators_read_the_same(load):
    assert load(WHOLE.replace('"models/strand1"', r"'models\strand1'")) == load()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[mqtt]\nhots = 'x'", "unknown key mqtt.hots (did you mean host?)"),
        ("[camera.a]\nsource = 'x'", "unknown key camera (did you mean cameras?)"),
        ("[cameras.a]\nsorce = 'x'", "unknown key cameras.a.sorce (did you mean source?)"),
        ("[cameras.'a/b']\nsource = 'x'", "letters, digits"),
        ("[cameras.bof]\nsource = 'x'", "this name is reserved for other alarms"),
        ("[mqtt]\nprefix = 'a/#'", "mqtt.prefix: use a plain topic"),
        ("[mqtt]\nport = 'many'", "mqtt.port: Input should be a valid integer"),
        ("[metrics]\nlisten = 9814", 'metrics.listen: write it as "HOST:PORT"'),
        ("[cameras.a]", "cameras.a.source is missing"),
        ('state_dir = "D:\\plant"', "write paths with /"),
        ('state_dir = "models\\new"', "write paths with /"),
        ("a = " + "[" * 50_000, "nested too deeply"),
        ("#" * 2_000_000, "is over 1,000,000 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(content)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("SINTERWATCH_MQTT_HOST", "did you mean SINTERWATCH_MQTT__HOST?"),
        ("SINTERWATCH_MQTT__HOTS", "unknown key SINTERWATCH_MQTT__HOTS (did you mean host?)"),
    ],
)
def test_a_misspelt_variable_is_named(load, monkeypatch, variable, message):
    monkeypatch.setenv(variable, "localhost")
    with pytest.raises(InputError, match=re.escape(message)):
        load()


@pytest.mark.parametrize(
    "content",
    [
        "[mqtt]\npassword = 'hunter2'",
        "[mqtt]\npasword = 'hunter2'",
        "[cameras.a]\nsource = 'rtsp://user:hunter2@127.0.0.1/x'\nfps = -1",
    ],
)
def test_a_refusal_never_shows_a_password(load, content):
    with pytest.raises(InputError) as refusal:
        load(content)
    assert "hunter2" not in str(refusal.value)


def test_a_password_comes_from_a_systemd_credential(load, tmp_path, monkeypatch):
    (tmp_path / "mqtt-password").write_text("secret\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert load("mqtt.username = 'a'").mqtt.read_password() == "secret"


def test_the_manual_lists_every_key():
    assert config_keys.PAGE.read_text("utf-8") == config_keys.page(), "python -m tools.config_keys"

"""Real Prometheus, with the shipped config and rules, against `sinterwatch demo`."""

import json
import math
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client import generate_latest

from sinterwatch.alarms.conditions import CONDITIONS
from sinterwatch.metrics.counters import Metrics
from sinterwatch.metrics.server import serve
from sinterwatch.settings import Address
from tests.support.broker import WAIT_SECONDS, Subscriber, free_port, wait_until
from tests.support.daemon import SINTERWATCH
from tests.support.overviews import a_plant
from tools.dashboards import boards

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus" / "rules.yml"
DASHBOARDS = [json.loads(path.read_text()) for path in sorted(boards.FOLDER.iterdir())]
PANELS = [panel for board in DASHBOARDS for panel in board["panels"]]
QUERIES = {each["expr"] for panel in PANELS for each in panel.get("targets", ())}
# The demo has no laboratory, so this one metric comes from a second target.
LABORATORY_JOB = """
  - job_name: laboratory
    static_configs:
      - targets: ["127.0.0.1:{port}"]
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: sinterwatch_signal_sample_timestamp_seconds
        action: keep
      - target_label: instance
        replacement: "127.0.0.1:{demo}"
"""
# The rules for these alarms read their cause, so shelving the alarm does not hide it.
CAUSES = {
    "camera_fault": ("sinterwatch_camera_status", 1),
    "fouling": ("sinterwatch_camera_status", 4),
    "signal_lost": ("sinterwatch_signal_lost", 1),
    "delivery": ("sinterwatch_delivery_failing", 1),
    "journal": ("sinterwatch_journal_writable", 0),
}


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def rules():
    return [rule for group in read_yaml(RULES)["groups"] for rule in group["rules"]]


def filled(text, variables):
    return re.sub(r"\$\{?([a-z_]+)(:\w+\}|\})?", lambda match: variables[match[1]], text)


@contextmanager
def running(command, log):
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            yield
        finally:
            process.terminate()
    print(log.read_text()[-3000:])


class Prometheus:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/api/v1"
        self.started = time.time()
        self.client = httpx.Client(timeout=WAIT_SECONDS)

    def ask(self, path, **fields):
        """None while it is starting."""
        with suppress(httpx.ConnectError):
            answer = self.client.get(f"{self.url}/{path}", params=fields)
            if answer.status_code != 503:
                assert answer.is_success, answer.text
                return answer.json()["data"]
        return None

    def has_had_data(self, query):
        found = self.ask("query_range", query=query, start=self.started, end=time.time(), step=1)
        values = [float(value) for series in found["result"] for _, value in series["values"]]
        return any(map(math.isfinite, values))

    def label_values(self, query):
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        return self.ask(f"label/{label}/values", **{"match[]": series})


@pytest.fixture
def demo(tmp_path, sim_sinter_bundle, sim_bof_bundle):
    """The demo's ports, and a Prometheus that scrapes it each second."""
    (tmp_path / "sinter").symlink_to(sim_sinter_bundle)
    (tmp_path / "bof").symlink_to(sim_bof_bundle)
    ports = {name: free_port() for name in ("mqtt", "metrics", "web", "modbus", "opcua")}
    options = [f"--{name}-port={port}" for name, port in ports.items()]
    config = (DEPLOY / "prometheus" / "prometheus.yml").read_text()
    for shipped, ours in {"15s": "1s", "9814": ports["metrics"], "rules.yml": RULES}.items():
        config = config.replace(shipped, str(ours))
    server = [
        "prometheus",
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/series",
        f"--web.listen-address=127.0.0.1:{(port := free_port())}",
    ]
    with ExitStack() as undo:
        laboratory = undo.enter_context(serve(Metrics(a_plant), Address("127.0.0.1", 0)))
        config += LABORATORY_JOB.format(port=laboratory, demo=ports["metrics"])
        (tmp_path / "prometheus.yml").write_text(config)
        command = [*SINTERWATCH, "demo", "--folder", tmp_path, *options]
        undo.enter_context(running(command, tmp_path / "demo.log"))
        undo.enter_context(running(server, tmp_path / "prometheus.log"))
        prometheus = Prometheus(port)
        undo.enter_context(prometheus.client)
        yield ports, prometheus


def test_every_panel_and_rule_finds_data_in_the_demo(demo):
    ports, prometheus = demo
    variables = {"__rate_interval": "10s", "__to": "1", "token": ""}
    variables["page"] = f"http://127.0.0.1:{ports['web']}"
    for variable in (each for board in DASHBOARDS for each in board["templating"]["list"]):
        if variable["type"] == "query":
            query = filled(variable["query"], variables)
            (variables[variable["name"]],) = wait_until(partial(prometheus.label_values, query))
    plant = Subscriber(ports["mqtt"], "nothing")
    signal = {"running": True, "speed": 2.1}
    plant.publish("sinterwatch/sinter/strand1/strand", signal, retain=True).wait_for_publish(60)
    plant.close()

    (picture,) = [panel for panel in PANELS if not panel.get("targets")]
    empty = {filled(query, variables) for query in QUERIES}
    # A healthy demo fires no rule, so it is the series in their conditions that must exist.
    selector = r"(?:sinterwatch_\w+|process_\w+|\bup\b)(?:\{.*?\})?"
    empty |= {series for rule in rules() for series in re.findall(selector, rule["expr"])}
    assert not prometheus.has_had_data("sinterwatch_misspelt")

    def all_have_data():
        time.sleep(1)
        empty.difference_update([query for query in empty if prometheus.has_had_data(query)])
        return not empty

    wait_until(all_have_data, 2 * WAIT_SECONDS, what=lambda: empty)

    timelines = [query for query in QUERIES if query.startswith("sinterwatch_alarm_active")]
    not_shown = " unless ".join(["sinterwatch_alarm_active", *timelines])
    assert not prometheus.has_had_data(filled(not_shown, variables))

    address = re.search('src="(.*?)"', filled(picture["options"]["content"], variables))[1]
    assert httpx.get(address, timeout=WAIT_SECONDS).headers["content-type"] == "image/jpeg"
    loaded = [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]
    assert [rule["health"] for rule in loaded] == ["ok"] * len(rules())
    metrics = httpx.get(
        f"http://127.0.0.1:{ports['metrics']}/metrics", timeout=WAIT_SECONDS
    ).content
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)


def test_the_dashboards_are_current():
    shipped = {path.name: path.read_text() for path in boards.FOLDER.iterdir()}
    assert shipped == boards.dashboards(), "run `python -m tools.dashboards`"


def test_every_rule_fires_in_one_of_its_cases_and_is_in_the_manual():
    cases = RULES.with_name("rules.test.yml")
    subprocess.run(["promtool", "test", "rules", cases], check=True)
    names = {rule["alert"] for rule in rules()}
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == names
    manual = (DEPLOY.parent / "docs" / "metrics.md").read_text()
    assert set(re.findall(r"`(Sinterwatch\w+)`", manual)) == names


def test_every_metric_is_on_a_dashboard():
    text = generate_latest(Metrics(a_plant).registry).decode()
    exported = set(re.findall(r"^# TYPE (sinterwatch_\w+)", text, re.M))
    shown = set(re.findall(r"sinterwatch_\w+", " ".join(QUERIES).replace("_bucket", "")))
    assert exported - shown == {"sinterwatch_state_code"}  # the panels show the state by name


def test_every_alarm_that_stays_active_fires_an_alert(tmp_path):
    series = [{"series": 'up{job="sinterwatch"}', "values": "1x150"}]
    for condition in CONDITIONS:
        alarm = f'instance="{condition}", source="bof", condition="{condition}"'
        metric, value = CAUSES.get(condition, ("sinterwatch_alarm_active", 1))
        series.append({"series": f"{metric}{{{alarm}}}", "values": f"{value}x150"})
    check = {
        "expr": 'group by (instance) (ALERTS{alertstate="firing"})',
        "eval_time": "150m",
        "exp_samples": [{"labels": f'{{instance="{name}"}}', "value": 1} for name in CONDITIONS],
    }
    case = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    (cases := tmp_path / "cases.yml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "tests": [case]})
    )
    subprocess.run(["promtool", "test", "rules", cases], check=True)


def test_the_compose_file_keeps_to_loopback_and_mounts_what_is_there():
    services = read_yaml(DEPLOY / "compose.yaml")["services"]
    mounts = dict(
        volume.split(":")[1::-1]
        for service in services.values()
        for volume in service["volumes"]
        if volume.startswith("./")
    )
    assert all((DEPLOY / source).exists() for source in mounts.values())
    provisioning = DEPLOY / mounts["/etc/grafana/provisioning"]
    (provider,) = read_yaml(provisioning / "dashboards" / "sinterwatch.yml")["providers"]
    assert DEPLOY / mounts[provider["options"]["path"]] == boards.FOLDER

    (source,) = read_yaml(provisioning / "datasources" / "prometheus.yml")["datasources"]
    assert source["url"] == "http://127.0.0.1:9090"
    assert "--web.listen-address=127.0.0.1:9090" in services["prometheus"]["command"]
    assert services["grafana"]["environment"]["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
    broker = (DEPLOY / mounts["/mosquitto/conf.d/sinterwatch.conf"]).read_text()
    assert re.findall("^listener (.*)", broker, re.MULTILINE) == ["1883 127.0.0.1"]

"""What each dashboard shows."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as parts

from tools.dashboards.panels import (
    FAULT,
    GREY,
    SOURCE,
    UNKNOWN,
    WARNING,
    figure,
    graph,
    name,
    picture,
    status,
    timeline,
)

FOLDER = Path(__file__).parents[2] / "deploy" / "grafana" / "dashboards"

NE107 = {
    0: ("normal", GREY),
    1: ("failure", FAULT),
    2: ("function check", UNKNOWN),
    3: ("out of specification", WARNING),
    4: ("maintenance required", WARNING),
}
YES_OR_NO = {1: ("yes", GREY), 0: ("NO", FAULT)}
APPROXIMATE = {0: ("measured", GREY), 1: ("approximate, from colours", UNKNOWN)}
ACTIVE = {1: ("alarm", WARNING)}
# Plants name their own classes, so the one that is normal has to be looked up.
NORMAL = (
    'on (state) label_replace(sinterwatch_camera_info{camera}, "state", "$1", "normal", "(.*)")'
)
DELIVERED = "sinterwatch_broker_connected * (1 - sinterwatch_delivery_failing)"
KEY_FRAME = "${page}/cameras/${camera:percentencode}/key-frame.jpg"


def strand() -> list:
    def over_time(title: str, unit: str, legend: str, metric: str):
        return graph(title, unit, {legend: f"sinterwatch_{metric}{{camera}}"}, width=8)

    def by_zone(title: str, unit: str, metric: str):
        title = f"{title} by zone, from the left"
        return over_time(title, unit, "zone {{zone}}", f"zone_{metric}").span(12)

    states = {
        "{{state}}": f"sinterwatch_state{{camera}} and {NORMAL}",
        "{{state}} ": f'2 * sinterwatch_state{{camera, state!="unknown"}} unless {NORMAL}',
        "unknown": '3 * sinterwatch_state{camera, state="unknown"}',
    }
    return [
        name("State", "{{state}}", "sinterwatch_state{camera} == 1").span(6),
        name("Quality", "{{quality}}", "sinterwatch_quality{camera} == 1").span(6),
        status("Camera", "sinterwatch_camera_status{camera}", NE107).span(6),
        name("Camera condition", "{{condition}}", "sinterwatch_camera_condition{camera} == 1").span(
            6
        ),
        figure("Active alarms", "none", 'sum(sinterwatch_alarm_active{source="$camera"})').span(6),
        figure(
            "Age of the key frame",
            "s",
            "time() - sinterwatch_last_frame_judged_timestamp_seconds{camera}",
        ).span(6),
        name("Origin", "{{origin}}", "sinterwatch_camera_info{camera}").span(6),
        status("Temperatures", "sinterwatch_red_layer_approximate{camera}", APPROXIMATE).span(6),
        timeline(
            "State over time",
            states,
            {1: ("normal", GREY), 2: ("not normal", WARNING), 3: ("unknown", UNKNOWN)},
        ),
        picture("Latest key frame", KEY_FRAME + "?token=${token:percentencode}&at=${__to}"),
        graph(
            "Probabilities",
            "percentunit",
            {"{{state}}": "sinterwatch_state_probability_ratio{camera}"},
        ),
        graph(
            "Red layer, as shares of the bed",
            "percentunit",
            {
                "thickness": "sinterwatch_red_layer_thickness_ratio{camera}",
                "height": "sinterwatch_red_layer_height_ratio{camera}",
            },
        ),
        graph(
            "Red layer temperature",
            "celsius",
            {
                "peak": "sinterwatch_red_layer_peak_celsius{camera}",
                "mean": "sinterwatch_red_layer_mean_celsius{camera}",
            },
        ),
        by_zone("Thickness", "percentunit", "thickness_ratio"),
        by_zone("Height", "percentunit", "height_ratio"),
        by_zone("Peak temperature", "celsius", "peak_celsius"),
        by_zone("Mean temperature", "celsius", "mean_celsius"),
        over_time("Evenness", "percentunit", "evenness", "red_layer_evenness_ratio"),
        over_time("Red layer thickness", "lengthm", "thickness", "red_layer_thickness_meters"),
        graph(
            "Verdicts in the past hour",
            "none",
            {"{{state}}": "increase(sinterwatch_verdicts_total{camera}[1h])"},
            width=8,
        ),
        over_time("Discharge period", "s", "period", "discharge_period_seconds"),
        over_time("Strand speed, in the plant's unit", "none", "speed", "strand_speed"),
        graph(
            "Other signals",
            "none",
            {"{{signal}} {{unit}}": 'sinterwatch_signal_value{camera, signal!~"running|speed"}'},
            width=8,
        ),
        timeline(
            "Strand",
            {"strand": "sinterwatch_strand_running{camera}"},
            {0: ("stopped", UNKNOWN), 1: ("running", GREY)},
        ).span(8),
        timeline(
            "Lost signals",
            {"{{signal}}": "sinterwatch_signal_lost{camera}"},
            {1: ("lost", WARNING)},
        ).span(8),
        figure(
            "Age of laboratory samples",
            "s",
            "time() - sinterwatch_signal_sample_timestamp_seconds{camera}",
            "{{signal}}",
        )
        .span(8)
        .height(6),
        timeline(
            "Alarms", {"{{condition}}": 'sinterwatch_alarm_active{source="$camera"}'}, ACTIVE
        ).height(9),
    ]


def bof() -> list:
    def chance(label: str):
        query = f'sinterwatch_bof_probability_ratio{{label="{label}"}}'
        return graph(f"Probability of {label}", "percentunit", {"{{converter}}": query}, width=8)

    skill = "1 - sinterwatch_bof_brier_score / (sinterwatch_bof_base_brier_score > 0)"
    of_the_bof = 'sinterwatch_alarm_active{source=~"bof|bof-.*"}'
    return [
        figure(
            "Since the last heat",
            "s",
            "time() - sinterwatch_bof_last_heat_timestamp_seconds",
            "{{converter}}",
        ).span(8),
        figure("Active alarms", "none", f"sum({of_the_bof})"),
        figure("Live hit rate", "percentunit", "sinterwatch_bof_hit_ratio"),
        figure("Heats with an outcome", "none", "sinterwatch_bof_judged_heats"),
        name("Model", "{{model}}", 'sinterwatch_model_info{source="bof"}'),
        graph(
            "Predicted end temperature minus the target",
            "celsius",
            {"{{converter}}": "sinterwatch_bof_expected_error_celsius"},
            width=8,
        ),
        chance("too_cold"),
        chance("too_hot"),
        graph(
            "Bias of the uncorrected model, and the correction",
            "celsius",
            {
                "{{converter}} bias": "sinterwatch_bof_bias_celsius",
                "{{converter}} correction": "sinterwatch_bof_correction_celsius",
            },
            width=8,
        ),
        graph(
            "Evidence of a bias: the alarm is raised at 1",
            "none",
            {"{{converter}}": "sinterwatch_bof_bias_evidence_ratio"},
            width=8,
        ),
        graph(
            "Heats of a grade that the model has not seen",
            "percentunit",
            {"{{converter}}": "sinterwatch_bof_new_category_ratio"},
            width=8,
        ),
        graph(
            "Brier skill: above 0 is better than the base rate",
            "percentunit",
            {"{{label}}": skill},
        ),
        graph(
            "Records in the past hour",
            "none",
            {
                "heats {{outcome}}": "increase(sinterwatch_heats_total[1h])",
                "outcomes {{outcome}}": "increase(sinterwatch_outcomes_total[1h])",
            },
        ),
        timeline("Alarms", {"{{source}}/{{condition}}": of_the_bof}, ACTIVE).height(9),
    ]


def health() -> list:
    def rate(metric: str) -> str:
        return f"rate({metric}[$__rate_interval])"

    def in_an_hour(metric: str) -> str:
        return f"increase(sinterwatch_{metric}_total[1h])"

    # A pallet or a heat is rare, so a short window would mostly be empty.
    latency = "histogram_quantile(0.99, rate(sinterwatch_latency_seconds_bucket[15m]))"
    return [
        status("Daemon reachable", "up", YES_OR_NO),
        status("Workers running", "min(sinterwatch_worker_up)", YES_OR_NO),
        status("Broker connected", "sinterwatch_broker_connected", YES_OR_NO),
        status("Journal writable", "sinterwatch_journal_writable", YES_OR_NO),
        status("Messages delivered", DELIVERED, YES_OR_NO),
        status("Archive stores frames", "min(sinterwatch_archive_ok)", YES_OR_NO),
        figure("Running for", "s", "time() - process_start_time_seconds").span(8),
        figure(
            "Age of these values", "s", "time() - sinterwatch_last_update_timestamp_seconds"
        ).span(8),
        name("Version", "{{version}}", "sinterwatch_build_info").span(8),
        timeline(
            "The daemon's alarms",
            {"{{condition}}": 'sinterwatch_alarm_active{source="daemon"}'},
            ACTIVE,
        ).height(9),
        timeline("Cameras (NAMUR NE 107)", {"{{camera}}": "sinterwatch_camera_status"}, NE107),
        graph(
            "Frames",
            "hertz",
            {
                "{{camera}} read": rate("sinterwatch_frames_total"),
                "{{camera}} dropped": rate("sinterwatch_frames_dropped_total"),
                "{{camera}} unreadable": rate("sinterwatch_frames_unreadable_total"),
            },
        ),
        graph("Latency by stage, 99th percentile", "s", {"{{stage}} {{camera}}": latency}),
        graph(
            "Alarms by state",
            "none",
            {"{{state}}": 'sum by (state) (sinterwatch_alarms{state!="normal"})'},
            width=8,
        ),
        graph(
            "Alarm events in the past hour",
            "none",
            {
                "raised, {{priority}}": in_an_hour("alarms_raised"),
                "{{event}}": 'increase(sinterwatch_alarm_events_total{event!="raised"}[1h])',
            },
            width=8,
        ),
        graph(
            "Faults in the past hour",
            "none",
            {
                "worker failures": f"sum({in_an_hour('worker_failures')})",
                "reloads {{outcome}}": in_an_hour("reloads"),
                "{{camera}} reconnections": in_an_hour("camera_reconnections"),
                "{{camera}} frames not archived": in_an_hour("archive_frames_dropped"),
            },
            width=8,
        ),
        graph("Outbox", "none", {"messages": "sinterwatch_outbox_messages"}, width=6),
        graph("Free disk", "bytes", {"state folder": "sinterwatch_disk_free_bytes"}, width=6),
        graph("CPU", "percentunit", {"main process": rate("process_cpu_seconds_total")}, width=6),
        graph("Memory", "bytes", {"main process": "process_resident_memory_bytes"}, width=6),
        name("Models", "{{source}}: {{model}}", "sinterwatch_model_info").span(16),
        status(
            "Model loaded",
            "sinterwatch_model_loaded",
            {1: ("yes", GREY), 0: ("no", UNKNOWN)},
            "{{source}}",
        ).span(8),
    ]


def dashboards() -> dict[str, str]:
    """The text of each file, by its name."""
    of_a_camera = [
        _choice("camera", 'sinterwatch_camera_info{instance="$instance"}'),
        _typed("page", "http://127.0.0.1:8814").label("web interface"),
        _typed("token", ""),
    ]
    return {
        "strand.json": _assemble("strand", "Sinter strand", strand(), of_a_camera),
        "bof.json": _assemble("bof", "BOF end-point temperature", bof(), []),
        "health.json": _assemble("health", "Daemon health", health(), []),
    }


def _choice(label: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label)
        .datasource(SOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(parts.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def _typed(label: str, usual: str) -> dashboard.TextBoxVariable:
    chosen = parts.VariableOption(text=usual, value=usual)
    return dashboard.TextBoxVariable(label).label(label).default_value(usual).current(chosen)


def _assemble(uid: str, title: str, panels: list, variables: list) -> str:
    source = dashboard.DatasourceVariable("datasource").label("data source").type("prometheus")
    others = (
        dashboard.DashboardLink("sinterwatch")
        .type(parts.DashboardLinkType.DASHBOARDS)
        .tags(["sinterwatch"])
        .keep_time(True)
        .placement(None)  # the default hides the links in a menu
    )
    board = (
        dashboard.Dashboard(title)
        .uid(f"sinterwatch-{uid}")
        .tags(["sinterwatch"])
        .time("now-3h", "now")
        .refresh("30s")
        .tooltip(parts.DashboardCursorSync.CROSSHAIR)
        .link(others)
        .variables([source, _choice("instance", "sinterwatch_build_info"), *variables])
    )
    for number, panel in enumerate(panels, start=1):
        board.with_panel(panel.id(number))
    return json.dumps(board.build(), cls=JSONEncoder, indent=1, ensure_ascii=False) + "\n"

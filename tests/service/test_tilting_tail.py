"""The real daemon takes a tail that tilts and breaks from its frames to states and alarms."""

from tests.support.plant import EVENTS, STATE

TAIL = "sim://?speed=0&fps=5&size=256x192&period=24&seed=3"
STATES = ["normal"] * 4 + ["over"] * 6 + ["normal"] * 7


def test_states_and_high_alarms_reach_mqtt(broker, start_daemon, sim_sinter_bundle):
    """The second strand burns worse than any that the model was trained on."""
    listener = broker.subscriber()
    start_daemon(f"""
        [cameras.strand1]
        source = "{TAIL}&pallets={len(STATES)}&states={",".join(STATES)}"
        model = "{sim_sinter_bundle}"
        [cameras.strand2]
        source = "{TAIL}&pallets=7&states=under&contrast=1.4"
        model = "{sim_sinter_bundle}"
    """)
    verdicts = listener.wait_for(STATE, lambda verdict: verdict["frame_time"], count=len(STATES))
    right = [verdict["state"] == state for verdict, state in zip(verdicts, STATES, strict=True)]
    assert right.count(False) <= 2
    listener.wait_for(EVENTS, alarm="strand1/abnormal", event="cleared")

    worst = listener.wait_for(STATE.replace("1", "2"), lambda each: each["frame_time"], count=7)
    assert max(verdict["red_layer"]["peak_celsius"] for verdict in worst) > 1500  # trained: 1300
    raised = listener.wait_for(
        EVENTS, lambda e: "verdict" in e["evidence"], event="raised", count=2
    )
    assert sorted((e["alarm"], e["priority"], e["evidence"]["state"]) for e in raised) == [
        ("strand1/abnormal", "high", "over"),
        ("strand2/abnormal", "high", "under"),
    ]
    assert (
        "reduce the strand speed"
        in broker.retained()["sinterwatch/alarms/strand2/abnormal"]["response"]
    )

"""Every condition that can alarm, with its priority and what the operator should do."""

from typing import NamedTuple

from sinterwatch.messages.alarms import Priority

BOF = "bof"
DAEMON = "daemon"


class Condition(NamedTuple):
    priority: Priority
    title: str  # its message until it is first raised
    response: str


CONDITIONS = {
    "abnormal": Condition(
        "high",
        "Sintering state not normal",
        "Look at the key frame, then check strand speed and burn-through.",
    ),
    "red_layer": Condition(
        "medium",
        "Red layer outside its limits",
        "Look at the key frame, then check strand speed and burn-through.",
    ),
    "uneven": Condition(
        "low",
        "Uneven burn across the width",
        "Check the feed across the width, the ignition burners and the grate bars.",
    ),
    "unfamiliar": Condition(
        "medium",
        "Frames unlike the model's training frames",
        "Judge the strand by eye. Check the camera's aim and window; if they are right, "
        "label recent frames and retrain.",
    ),
    "no_verdict": Condition(
        "medium",
        "No verdict for too long",
        "Judge the strand by eye. Check the live view and the daemon's log.",
    ),
    "camera_fault": Condition("high", "Camera fault", "Judge the strand by eye. Check the camera."),
    "fouling": Condition(
        "low",
        "Camera window fouling",
        "Judge the strand by eye. Clean the window, and check the purge air.",
    ),
    "camera_changed": Condition(
        "low",
        "Camera not as it was in training",
        "Restore the camera's settings, or check the model on new frames and retrain.",
    ),
    "signal_lost": Condition(
        "low",
        "Plant signal lost",
        "Check the gateway or PLC that sends it. `sinterwatch check` shows each signal.",
    ),
    "model": Condition(
        "medium", "Model cannot be loaded", "Repair or replace the bundle, then reload."
    ),
    "too_cold": Condition(
        "low", "Heat likely to end too cold", "Measure before tapping, and be ready to reblow."
    ),
    "too_hot": Condition(
        "low", "Heat likely to end too hot", "Measure before tapping, and have coolant ready."
    ),
    "silent_feed": Condition(
        "low",
        "No heats arriving",
        "If the converters are blowing, check the system that sends heats, and its clock.",
    ),
    "rejections": Condition(
        "medium",
        "Heat records being rejected",
        "Read bof/rejected and the results' out_of_range. Correct the sender or [bof] settings.",
    ),
    "accuracy": Condition(
        "low",
        "BOF predictions worse than the base rate",
        "Do not rely on the predictions. Check the inputs, then retrain on recent heats.",
    ),
    "bias": Condition(
        "low",
        "BOF readings keep to one side of the model",
        "Check the probes, the scales and the charge. If they are right, retrain on recent heats.",
    ),
    "new_grade": Condition(
        "low",
        "Many heats of a grade that the BOF model does not know",
        "Treat their predictions as doubtful. Retraining is due once they have readings.",
    ),
    "config": Condition(
        "low", "New config refused", "The old config still runs. Correct the file, then reload."
    ),
    "restart": Condition(
        "low",
        "Config change waiting for a restart",
        "The old values still apply. Restart the daemon, or undo the change and reload.",
    ),
    "listen": Condition(
        "medium",
        "Address cannot be listened on",
        "The daemon keeps trying. Free the port, bring the address up, or correct the config.",
    ),
    "delivery": Condition(
        "high",
        "Messages not delivered over MQTT",
        "Use the page, since consoles may miss alarms. Correct the broker's login or access rules.",
    ),
    "heats_missing": Condition(
        "medium",
        "Heats may be missing",
        "Send the heats and outcomes of that time again: repeats do no harm.",
    ),
    "low_disk": Condition(
        "low", "Disk nearly full", "Free some space, or lower the journal and archive limits."
    ),
    "journal": Condition(
        "high",
        "Journal cannot be written",
        "Free some space or repair the disk now. Heats wait at the broker until then.",
    ),
    "state_lost": Condition(
        "medium",
        "Stored state damaged or deleted",
        "Have an engineer check the disk and the state folder, and restore a backup if need be.",
    ),
    "internal_error": Condition(
        "medium",
        "Internal error",
        "A verdict or a message may be missing. Have an engineer read the daemon's log.",
    ),
}

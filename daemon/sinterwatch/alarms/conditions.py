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
        "Look at the key frame. Then check the strand speed and the burn-through point.",
    ),
    "red_layer": Condition(
        "medium",
        "Red layer outside its limits",
        "Look at the key frame. Then check the strand speed and the burn-through point.",
    ),
    "uneven": Condition(
        "low",
        "Uneven burn across the width",
        "Check the feed across the width, the ignition burners and the grate bars.",
    ),
    "unfamiliar": Condition(
        "medium",
        "Frames differ from the model's training frames",
        "Judge the strand by eye. Check the camera's aim and window. If both are good, label "
        "recent frames and retrain.",
    ),
    "no_verdict": Condition(
        "medium",
        "No verdict for too long",
        "Judge the strand by eye. Check the Live view and the daemon's log.",
    ),
    "camera_fault": Condition("high", "Camera fault", "Judge the strand by eye. Check the camera."),
    "fouling": Condition(
        "low",
        "Camera window dirty",
        "Judge the strand by eye. Clean the window, and check the purge air.",
    ),
    "camera_changed": Condition(
        "low",
        "Camera settings differ from training",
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
        "Heat records or outcomes rejected",
        "Read the topic bof/rejected, and out_of_range in the results. Correct the sender or the "
        "[bof] settings.",
    ),
    "accuracy": Condition(
        "low",
        "BOF predictions worse than the base rate",
        "Do not rely on the predictions. Check the inputs, then retrain on recent heats.",
    ),
    "bias": Condition(
        "low",
        "BOF readings consistently above or below the prediction",
        "Check the probes, the scales and the charge. If they are good, retrain on recent heats.",
    ),
    "new_grade": Condition(
        "low",
        "Many heats of a grade that the BOF model does not know",
        "Treat the predictions for this grade as doubtful. Retrain when these heats have outcomes.",
    ),
    "config": Condition(
        "low",
        "New config refused",
        "The daemon still uses the old config. Correct the config file, then reload.",
    ),
    "restart": Condition(
        "low",
        "Config change waiting for a restart",
        "The old values still apply. Restart the daemon, or undo the change and reload.",
    ),
    "listen": Condition(
        "medium",
        "Cannot listen on an address",
        "The daemon keeps trying. Free the port, enable the network address, or correct the "
        "config file.",
    ),
    "delivery": Condition(
        "high",
        "Messages not delivered over MQTT",
        "Use the web interface, because consoles may miss alarms. Correct the broker's login or "
        "access rules.",
    ),
    "heats_missing": Condition(
        "medium",
        "Heats may be missing",
        "Send the heat records and outcomes of that period again. Duplicates are ignored.",
    ),
    "low_disk": Condition(
        "low", "Disk nearly full", "Free some space, or lower the journal and archive limits."
    ),
    "journal": Condition(
        "high",
        "Journal cannot be written",
        "Free some space or repair the disk now. Until then, heat records wait at the broker.",
    ),
    "state_lost": Condition(
        "medium",
        "Stored state damaged or deleted",
        "Ask an engineer to check the disk and the state folder. Restore a backup if necessary.",
    ),
    "internal_error": Condition(
        "medium",
        "Internal error",
        "A verdict or a message may be missing. Ask an engineer to read the daemon's log.",
    ),
}

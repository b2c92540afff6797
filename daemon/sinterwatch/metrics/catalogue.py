"""The metrics that are read from the overview at each scrape: name, labels and meaning."""

_CAMERA = ("camera",)
_SIGNAL = ("camera", "signal")
_ZONE = ("camera", "zone")

SCRAPED: dict[str, tuple[tuple[str, ...], str]] = {
    # The strand
    "state": (("camera", "state"), "1 for the strand's present state, which may be unknown."),
    "state_code": (_CAMERA, "0 unknown, 1 normal, 2 under, 3 over, 4 any other class."),
    "quality": (("camera", "quality"), "1 for the present verdict's quality."),
    "state_probability_ratio": (("camera", "state"), "The model's probability for each class."),
    "last_frame_judged_timestamp_seconds": (_CAMERA, "When a key frame last got a verdict."),
    "red_layer_thickness_ratio": (_CAMERA, "The red layer's thickness, as a share of the bed."),
    "red_layer_height_ratio": (_CAMERA, "Its middle above the grate, as a share of the bed."),
    "red_layer_peak_celsius": (_CAMERA, "The face's peak temperature."),
    "red_layer_mean_celsius": (_CAMERA, "The red layer's mean temperature."),
    "red_layer_evenness_ratio": (_CAMERA, "1 when every zone is equally thick, down to 0."),
    "zone_thickness_ratio": (_ZONE, "The red layer's thickness in a zone; 1 is the leftmost."),
    "zone_height_ratio": (_ZONE, "The red layer's middle above the grate in a zone."),
    "zone_peak_celsius": (_ZONE, "The peak temperature in a zone."),
    "zone_mean_celsius": (_ZONE, "The red layer's mean temperature in a zone."),
    "discharge_period_seconds": (_CAMERA, "Time between pallets."),
    "strand_running": (_CAMERA, "Whether the plant says that the strand runs."),
    "strand_speed": (_CAMERA, "The strand's speed, in the unit that the plant sends."),
    "red_layer_thickness_meters": (_CAMERA, "The thickness, where the bed's height is known."),
    "signal_value": ((*_SIGNAL, "unit"), "A plant signal that is a number, or 0 or 1."),
    "signal_lost": (_SIGNAL, "Whether a plant signal is stale, bad or unreadable."),
    "signal_sample_timestamp_seconds": (_SIGNAL, "When a laboratory result's sample was taken."),
    # The cameras
    "camera_info": (("camera", "origin", "normal"), "A camera's origin and its normal class."),
    "camera_status": (_CAMERA, "NAMUR NE 107 status, from 0 (normal) to 4."),
    "camera_condition": (("camera", "condition"), "1 for the reason behind that status."),
    "frames_total": (_CAMERA, "Frames taken from the source."),
    "frames_dropped_total": (_CAMERA, "Frames lost, or skipped to keep up."),
    "frames_unreadable_total": (_CAMERA, "Frames that could not be read."),
    "camera_reconnections_total": (_CAMERA, "Times the source was opened again."),
    "archive_ok": (_CAMERA, "0 while key frames that should be kept are not."),
    # The converters
    "bof_probability_ratio": (("converter", "label"), "The latest heat's probabilities."),
    "bof_expected_error_celsius": (("converter",), "Its expected end temperature less the target."),
    "bof_correction_celsius": (("converter",), "The part of that which earlier readings added."),
    "bof_bias_celsius": (("converter",), "The uncorrected model's mean miss on 50 readings."),
    "bof_new_category_ratio": (("converter",), "The share of 50 heats with an unseen category."),
    "bof_last_heat_timestamp_seconds": (("converter",), "When a heat was last scored."),
    "bof_judged_heats": ((), "Recent heats with an outcome, on which live accuracy rests."),
    "bof_hit_ratio": ((), "How often the likeliest of too cold, within and too hot was right."),
    "bof_brier_score": (("label",), "The Brier score over those heats; lower is better."),
    "bof_base_brier_score": (("label",), "The Brier score of always answering their base rate."),
    # The alarms
    "alarms": (("state", "priority"), "Alarms in each state."),
    "alarm_active": (("source", "condition", "priority"), "Whether an alarm stands."),
    # The daemon
    "build_info": (("version", "name"), "The daemon's version, and its instance name on MQTT."),
    "model_loaded": (("source",), "Whether a camera, or the BOF, has a model."),
    "model_info": (("source", "model", "simulated"), "The model in use."),
    "last_update_timestamp_seconds": ((), "When the daemon last renewed what these show."),
    "broker_connected": ((), "Whether the MQTT broker is connected."),
    "delivery_failing": ((), "Whether the broker refuses or drops our messages."),
    "outbox_messages": ((), "Messages that wait for the broker."),
    "journal_writable": ((), "Whether the journal can be written."),
    "disk_free_bytes": ((), "Free space in the state folder."),
    "worker_up": (("worker",), "Whether a worker is alive."),
}

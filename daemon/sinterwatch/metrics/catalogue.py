"""The metrics that are read from the overview at each scrape: name, labels and meaning."""

_CAMERA = ("camera",)
_SIGNAL = ("camera", "signal")
_ZONE = ("camera", "zone")
_CONVERTER = ("converter",)

SCRAPED: dict[str, tuple[tuple[str, ...], str]] = {
    # The strand
    "state": (("camera", "state"), "1 for the strand's current state, which can be unknown."),
    "state_code": (_CAMERA, "0 unknown, 1 normal, 2 under, 3 over, 4 any other class."),
    "quality": (("camera", "quality"), "1 for the current verdict's quality."),
    "state_probability_ratio": (("camera", "state"), "The model's probability for each class."),
    "last_frame_judged_timestamp_seconds": (_CAMERA, "Time of the latest verdict on a key frame."),
    "red_layer_thickness_ratio": (_CAMERA, "Red layer thickness, as a share of the bed."),
    "red_layer_thickness_meters": (_CAMERA, "Red layer thickness, if the bed's height is set."),
    "red_layer_height_ratio": (_CAMERA, "Height of the layer's middle, as a share of the bed."),
    "red_layer_peak_celsius": (_CAMERA, "Peak temperature of the face."),
    "red_layer_mean_celsius": (_CAMERA, "Mean temperature of the red layer."),
    "red_layer_evenness_ratio": (_CAMERA, "From 0 to 1. It is 1 if all zones are equally thick."),
    "red_layer_approximate": (_CAMERA, "1 if the temperatures are estimated from colours."),
    "zone_thickness_ratio": (_ZONE, "Red layer thickness in a zone. Zone 1 is on the left."),
    "zone_height_ratio": (_ZONE, "Height of the red layer's middle in a zone."),
    "zone_peak_celsius": (_ZONE, "Peak temperature in a zone."),
    "zone_mean_celsius": (_ZONE, "Mean temperature of the red layer in a zone."),
    "discharge_period_seconds": (_CAMERA, "Time between pallets."),
    "strand_running": (_CAMERA, "1 if the plant reports that the strand is running."),
    "strand_speed": (_CAMERA, "The strand's speed, in the unit that the plant sends."),
    "signal_value": ((*_SIGNAL, "unit"), "A signal's value. True is 1. Text has no metric."),
    "signal_lost": (_SIGNAL, "1 if a signal is too old, invalid or unreadable."),
    "signal_sample_timestamp_seconds": (_SIGNAL, "Time of a laboratory signal's latest sample."),
    # The cameras
    "camera_info": (("camera", "origin", "normal"), "A camera's origin and its normal class."),
    "camera_status": (_CAMERA, "NAMUR NE 107 status, from 0 (normal) to 4."),
    "camera_condition": (("camera", "condition"), "1 for the cause of the camera's status."),
    "frames_total": (_CAMERA, "Frames read from the source."),
    "frames_dropped_total": (_CAMERA, "Frames lost, or skipped because the daemon was busy."),
    "frames_unreadable_total": (_CAMERA, "Frames that could not be read."),
    "camera_reconnections_total": (_CAMERA, "Reconnections to the source."),
    "archive_ok": (_CAMERA, "0 while the archive cannot store key frames."),
    # The converters
    "bof_probability_ratio": (("converter", "label"), "The latest heat's probabilities."),
    "bof_expected_error_celsius": (_CONVERTER, "Predicted end temperature minus the target."),
    "bof_correction_celsius": (_CONVERTER, "The part of the prediction due to recent outcomes."),
    "bof_bias_celsius": (_CONVERTER, "Mean of 50 outcomes minus their uncorrected predictions."),
    "bof_bias_evidence_ratio": (_CONVERTER, "The bias alarm is raised at 1, and clears at 0."),
    "bof_new_category_ratio": (_CONVERTER, "Share of 50 heats with a category new to the model."),
    "bof_last_heat_timestamp_seconds": (_CONVERTER, "Time of the latest result."),
    "bof_judged_heats": ((), "Recent heats with an outcome, which the accuracy metrics use."),
    "bof_hit_ratio": ((), "Share of recent heats correctly called too cold, within or too hot."),
    "bof_brier_score": (("label",), "Brier score on recent heats. Lower is better."),
    "bof_base_brier_score": (("label",), "Brier score of always predicting the base rate."),
    # The alarms
    "alarms": (("state", "priority"), "Number of alarms in each state."),
    "alarm_active": (("source", "condition", "priority"), "1 if the alarm is active."),
    # The daemon
    "build_info": (("version", "name"), "The daemon's version, and its instance name on MQTT."),
    "model_loaded": (("source",), "1 if the camera or the BOF has a model."),
    "model_info": (("source", "model", "simulated"), "The model in use."),
    "last_update_timestamp_seconds": ((), "Time when the daemon last updated these values."),
    "broker_connected": ((), "1 if the daemon is connected to the MQTT broker."),
    "delivery_failing": ((), "1 if the broker refuses or drops the daemon's messages."),
    "outbox_messages": ((), "Messages that are waiting to be published."),
    "journal_writable": ((), "1 if the daemon can write the journal."),
    "disk_free_bytes": ((), "Free space on the state folder's disk."),
    "worker_up": (("worker",), "1 if the worker thread is running."),
}

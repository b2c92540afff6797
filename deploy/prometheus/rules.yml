# For the engineers who maintain sinterwatch. The control room gets its alarms over MQTT.
# Alerts with the severity `info` tell a process engineer that a process alarm has lasted long.
groups:
  - name: sinterwatch-daemon
    rules:
      - alert: SinterwatchDown
        expr: up{job="sinterwatch"} == 0 or absent(up{job="sinterwatch"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The daemon does not answer. See `systemctl status sinterwatch`.

      - alert: SinterwatchStuck
        expr: min without (worker) (sinterwatch_worker_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A worker thread has stopped. Restart the daemon, and read its log.

      - alert: SinterwatchRestarting
        expr: changes(process_start_time_seconds{job="sinterwatch"}[30m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: The daemon keeps restarting. See `journalctl -u sinterwatch`.

      - alert: SinterwatchBrokerAway
        expr: sinterwatch_broker_connected == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The daemon cannot reach the broker, so the control room gets no alarms over MQTT.

      - alert: SinterwatchNotDelivering
        expr: sinterwatch_delivery_failing == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The broker refuses or drops messages. The alarm daemon/delivery names the topics.

      - alert: SinterwatchOutboxBacklog
        expr: sinterwatch_outbox_messages > 500 and sinterwatch_broker_connected == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The broker is connected, but accepts messages too slowly.

      - alert: SinterwatchJournalUnwritable
        expr: sinterwatch_journal_writable == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The daemon cannot write the journal, so heats wait at the broker. Free some disk space.

      - alert: SinterwatchNeedsAttention
        expr: sinterwatch_alarm_active{condition=~"model|config|restart|listen|low_disk|rejections|internal_error"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The alarm {{ $labels.source }}/{{ $labels.condition }} is active and needs an engineer."

      # These alarms clear when an operator acknowledges them, but the data is still missing.
      - alert: SinterwatchDataLost
        expr: max_over_time(sinterwatch_alarm_active{condition=~"state_lost|heats_missing"}[1h]) == 1
        labels: { severity: warning }
        annotations:
          summary: "Data may be lost. Read the alarm {{ $labels.source }}/{{ $labels.condition }}."

      - alert: SinterwatchNoInput
        expr: sinterwatch_alarm_active{condition=~"no_verdict|silent_feed"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "No usable frames or heats arrive from {{ $labels.source }}. Run `sinterwatch check`."

      - alert: SinterwatchAlarmUnanswered
        expr: sinterwatch_alarms{state="unacknowledged", priority="high"} > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Nobody has acknowledged a high-priority alarm. Check that the console shows alarms.

      - alert: SinterwatchAlarmFlood
        expr: sum without (priority) (increase(sinterwatch_alarms_raised_total[10m])) > 10
        labels: { severity: warning }
        annotations:
          summary: More than 10 alarms were raised in 10 minutes. Review the alarm settings.

  - name: sinterwatch-bof
    rules:
      - alert: SinterwatchRetrainingDue
        expr: sinterwatch_alarm_active{source="bof", condition=~"accuracy|bias|new_grade"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The BOF model no longer fits the heats ({{ $labels.condition }}). Read the alarm."

      # Each of these alarms is for one heat, so the rule looks at a whole shift.
      - alert: SinterwatchHeatsOffTarget
        expr: avg_over_time(sinterwatch_alarm_active{condition=~"too_cold|too_hot"}[8h]) > 0.5
        for: 2h
        labels: { severity: info }
        annotations:
          summary: "The alarm {{ $labels.source }}/{{ $labels.condition }} is active most of the time."

  - name: sinterwatch-cameras
    rules:
      - alert: SinterwatchCameraFault
        expr: sinterwatch_camera_status > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.camera }} is not healthy. The web interface shows the cause."

      # The camera is healthy and the strand runs, but the model gives no state. A camera without a
      # model only collects frames, so its state is always unknown.
      - alert: SinterwatchStateUnknown
        expr: |
          sinterwatch_state{state="unknown"} == 1
          unless ignoring (state, quality) sinterwatch_quality{quality=~"camera_fault|strand_stopped"} == 1
          unless ignoring (state, source)
            label_replace(sinterwatch_model_loaded, "camera", "$1", "source", "(.*)") == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.camera }} gives no usable verdict. The Live view shows the reason."

      - alert: SinterwatchFramesDiffer
        expr: sinterwatch_alarm_active{condition=~"unfamiliar|camera_changed"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The frames of {{ $labels.source }} differ from training ({{ $labels.condition }}). Check the camera, or retrain."

      - alert: SinterwatchFramesDropped
        expr: rate(sinterwatch_frames_dropped_total[5m]) > 0.05 * rate(sinterwatch_frames_total[5m])
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.camera }} loses over 5% of its frames. Check its link and the load."

      - alert: SinterwatchSignalLost
        expr: sinterwatch_signal_lost == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.camera }} has lost its signal {{ $labels.signal }}. Run `sinterwatch check`."

      - alert: SinterwatchArchiveStopped
        expr: sinterwatch_archive_ok == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The archive cannot store key frames of {{ $labels.camera }}. The log shows the cause."

  - name: sinterwatch-strand
    rules:
      - alert: SinterwatchBurnAbnormal
        expr: sinterwatch_alarm_active{condition=~"abnormal|red_layer"} == 1
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "The alarm {{ $labels.source }}/{{ $labels.condition }} has been active for an hour."

      - alert: SinterwatchBurnUneven
        expr: sinterwatch_alarm_active{condition="uneven"} == 1
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "The burn at {{ $labels.source }} has been uneven for an hour."
          description: >-
            Mean red layer thickness, thickest zone first:
            {{- range printf "sort_desc(avg_over_time(sinterwatch_zone_thickness_ratio{instance=%q, camera=%q}[1h]))"
            $labels.instance $labels.source | query }}
            zone {{ .Labels.zone }}: {{ .Value | humanizePercentage }}.{{ end }}

# For whoever keeps sinterwatch running. The strand's and the converters' own alarms go to the
# control room over MQTT, and are not repeated here.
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
          summary: A worker has stopped turning, and nothing has restarted the daemon.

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
          summary: The broker cannot be reached, so no alarm gets to the control room.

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
          summary: The broker is connected, but does not keep up.

      - alert: SinterwatchJournalUnwritable
        expr: sinterwatch_journal_writable == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The journal cannot be written, and heats wait. Free some disk space.

      - alert: SinterwatchNeedsAttention
        expr: sinterwatch_alarm_active{condition=~"model|config|restart|listen|low_disk|rejections|state_lost|internal_error|heats_missing"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }}/{{ $labels.condition }} stands, and operators cannot mend it."

      - alert: SinterwatchAlarmUnanswered
        expr: sinterwatch_alarms{state="unacknowledged", priority="high"} > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Nobody has acknowledged a high-priority alarm. Does the console show them?

      - alert: SinterwatchAlarmFlood
        expr: sum without (priority) (increase(sinterwatch_alarms_raised_total[10m])) > 10
        labels: { severity: warning }
        annotations:
          summary: Over ten alarms in ten minutes are more than an operator can act on.

  - name: sinterwatch-bof
    rules:
      - alert: SinterwatchRetrainingDue
        expr: sinterwatch_alarm_active{source="bof", condition=~"bias|new_grade"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The BOF model no longer fits the heats ({{ $labels.condition }}). See the alarm."

  - name: sinterwatch-cameras
    rules:
      - alert: SinterwatchCameraFault
        expr: sinterwatch_camera_status > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.camera }} is not healthy. The page gives the reason."

      # A healthy camera on a running strand, whose model still says nothing. A camera with no
      # model is only collecting, and is unknown by design.
      - alert: SinterwatchStateUnknown
        expr: |
          sinterwatch_state{state="unknown"} == 1
          unless ignoring (state, quality) sinterwatch_quality{quality=~"camera_fault|strand_stopped"} == 1
          unless ignoring (state, source)
            label_replace(sinterwatch_model_loaded, "camera", "$1", "source", "(.*)") == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.camera }} gives no usable verdict. See its quality."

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
          summary: "Key frames of {{ $labels.camera }} are not being kept. The log says why."

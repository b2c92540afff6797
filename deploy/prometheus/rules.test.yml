# promtool test rules rules.test.yml
# Each case lists every alert that fires, so it also fails if another rule fires.
rule_files:
  - rules.yml

tests:
  - name: a daemon that stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="sinterwatch"}', values: 1 0 1 1 0x5 }
    promql_expr_test:
      - &quiet
        expr: count by (alertname, camera) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - <<: *quiet
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="SinterwatchDown"}', value: 1 }]

  - name: a job that is not scraped at all
    interval: 1m
    promql_expr_test:
      - <<: *quiet
        exp_samples: [{ labels: '{alertname="SinterwatchDown"}', value: 1 }]

  - name: a healthy daemon, with a short outage and one restart
    interval: 1m
    input_series:
      - &up { series: 'up{job="sinterwatch"}', values: 1x600 }
      - { series: 'process_start_time_seconds{job="sinterwatch"}', values: 5x10 600x50 }
      - { series: 'sinterwatch_worker_up{worker="dispatcher"}', values: 1x60 }
      - { series: sinterwatch_broker_connected, values: 1x38 0 0 1x20 }
      - { series: sinterwatch_outbox_messages, values: 0x38 600 900 0x20 }
      - { series: sinterwatch_journal_writable, values: 1x60 }
      - { series: 'sinterwatch_alarm_active{condition="abnormal"}', values: 1x60 }
      - { series: 'sinterwatch_alarms{state="acknowledged", priority="high"}', values: 1x60 }
      - { series: 'sinterwatch_alarms_raised_total{priority="low"}', values: 0+0.5x60 }
      - { series: 'sinterwatch_camera_status{camera="a"}', values: 0x60 }
      - { series: 'sinterwatch_state{camera="a", state="unknown"}', values: 0x60 }
      - { series: 'sinterwatch_frames_total{camera="a"}', values: 0+1800x60 }
      - { series: 'sinterwatch_frames_dropped_total{camera="a"}', values: 0+18x60 }
      - { series: 'sinterwatch_archive_ok{camera="a"}', values: 1x60 }
    promql_expr_test:
      - { <<: *quiet, eval_time: 40m }

  - name: a stuck worker, and restarts
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_worker_up{worker="dispatcher"}', values: 0x10 }
      - { series: 'sinterwatch_worker_up{worker="page"}', values: 1x10 }
      - { series: 'process_start_time_seconds{job="sinterwatch"}', values: 0+60x10 }
    promql_expr_test:
      - <<: *quiet
        exp_samples:
          - { labels: '{alertname="SinterwatchStuck"}', value: 1 }
          - { labels: '{alertname="SinterwatchRestarting"}', value: 1 }

  - name: a backlog is blamed on the outage while that lasts
    interval: 1m
    input_series:
      - *up
      - { series: sinterwatch_broker_connected, values: 0x20 1x20 }
      - { series: sinterwatch_outbox_messages, values: 900x40 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="SinterwatchBrokerAway"}', value: 1 }]
      - <<: *quiet
        eval_time: 35m
        exp_samples: [{ labels: '{alertname="SinterwatchOutboxBacklog"}', value: 1 }]

  - name: access rules that drop our messages
    interval: 1m
    input_series:
      - *up
      - { series: sinterwatch_delivery_failing, values: 1x20 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="SinterwatchNotDelivering"}', value: 1 }]

  - name: a full disk
    interval: 1m
    input_series:
      - *up
      - { series: sinterwatch_journal_writable, values: 0x20 }
      - { series: 'sinterwatch_archive_ok{camera="a"}', values: 0x20 }
      - { series: 'sinterwatch_alarm_active{source="daemon", condition="low_disk"}', values: 1x20 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SinterwatchJournalUnwritable"}', value: 1 }
          - { labels: '{alertname="SinterwatchArchiveStopped", camera="a"}', value: 1 }
          - { labels: '{alertname="SinterwatchNeedsAttention"}', value: 1 }
    alert_rule_test:
      - alertname: SinterwatchNeedsAttention
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, source: daemon, condition: low_disk }
            exp_annotations: { summary: "The alarm daemon/low_disk is active and needs an engineer." }

  - name: a flood that nobody answers
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_alarms{state="unacknowledged", priority="high"}', values: 1x40 }
      - { series: 'sinterwatch_alarms_raised_total{priority="high"}', values: 0+0.7x40 }
      - { series: 'sinterwatch_alarms_raised_total{priority="low"}', values: 0+0.7x40 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="SinterwatchAlarmUnanswered"}', value: 1 }
          - { labels: '{alertname="SinterwatchAlarmFlood"}', value: 1 }

  - name: four cameras whose state is unknown, each for its own reason
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_state{camera="moved", state="unknown"}', values: 1x20 }
      - { series: 'sinterwatch_quality{camera="moved", quality="unfamiliar"}', values: 1x20 }
      - { series: 'sinterwatch_quality{camera="moved", quality="camera_fault"}', values: 0x20 }
      - { series: 'sinterwatch_model_loaded{source="moved"}', values: 1x20 }
      - { series: 'sinterwatch_state{camera="dead", state="unknown"}', values: 1x20 }
      - { series: 'sinterwatch_quality{camera="dead", quality="camera_fault"}', values: 1x20 }
      - { series: 'sinterwatch_camera_status{camera="dead"}', values: 1x20 }
      - { series: 'sinterwatch_state{camera="idle", state="unknown"}', values: 1x20 }
      - { series: 'sinterwatch_quality{camera="idle", quality="strand_stopped"}', values: 1x20 }
      - { series: 'sinterwatch_state{camera="new", state="unknown"}', values: 1x20 }
      - { series: 'sinterwatch_model_loaded{source="new"}', values: 0x20 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SinterwatchStateUnknown", camera="moved"}', value: 1 }
          - { labels: '{alertname="SinterwatchCameraFault", camera="dead"}', value: 1 }

  - name: a converter that has drifted
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_alarm_active{source="bof", condition="bias"}', values: 1x20 }
      - { series: 'sinterwatch_alarm_active{source="bof", condition="new_grade"}', values: 0x20 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="SinterwatchRetrainingDue"}', value: 1 }]

  - name: one signal is lost permanently, and one briefly
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_signal_lost{camera="a", signal="speed"}', values: 1x20 }
      - { series: 'sinterwatch_signal_lost{camera="a", signal="running"}', values: 0x15 1x5 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SinterwatchSignalLost", camera="a"}', value: 1 }

  - name: a camera on a poor link
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_frames_total{camera="a"}', values: 0+1600x30 }
      - { series: 'sinterwatch_frames_dropped_total{camera="a"}', values: 0+200x30 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="SinterwatchFramesDropped", camera="a"}', value: 1 }]

  - name: a data loss that an operator acknowledges at once
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_alarm_active{source="daemon", condition="state_lost"}', values: 0 1 0x70 }
    promql_expr_test:
      - <<: *quiet
        eval_time: 50m
        exp_samples: [{ labels: '{alertname="SinterwatchDataLost"}', value: 1 }]
      - { <<: *quiet, eval_time: 65m }

  - name: no heats, and a camera whose settings have changed
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_alarm_active{source="bof", condition="silent_feed"}', values: 1x20 }
      - { series: 'sinterwatch_alarm_active{source="a", condition="camera_changed"}', values: 1x20 }
    promql_expr_test:
      - { <<: *quiet, eval_time: 10m }
      - <<: *quiet
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="SinterwatchNoInput"}', value: 1 }
          - { labels: '{alertname="SinterwatchFramesDiffer"}', value: 1 }

  - name: a bad burn that lasts, with its zones
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_alarm_active{source="a", condition="abnormal"}', values: 1x70 }
      - { series: 'sinterwatch_alarm_active{instance="x", source="a", condition="uneven"}', values: 1x70 }
      - { series: 'sinterwatch_zone_thickness_ratio{instance="x", camera="a", zone="1"}', values: 0.1x70 }
      - { series: 'sinterwatch_zone_thickness_ratio{instance="x", camera="a", zone="2"}', values: 0.5x70 }
      - { series: 'sinterwatch_zone_thickness_ratio{instance="x", camera="b", zone="1"}', values: 0.3x70 }
    promql_expr_test:
      - { <<: *quiet, eval_time: 55m }
      - <<: *quiet
        eval_time: 65m
        exp_samples:
          - { labels: '{alertname="SinterwatchBurnAbnormal"}', value: 1 }
          - { labels: '{alertname="SinterwatchBurnUneven"}', value: 1 }
    alert_rule_test:
      - alertname: SinterwatchBurnUneven
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: info, instance: x, source: a, condition: uneven }
            exp_annotations:
              summary: The burn at a has been uneven for an hour.
              description: "Mean red layer thickness, thickest zone first: zone 2: 50%. zone 1: 10%."

  - name: one converter has mostly cold heats, and the other has one hot heat
    interval: 1m
    input_series:
      - *up
      - { series: 'sinterwatch_alarm_active{source="bof-1", condition="too_cold"}', values: 1x30 0x10 1x30 0x10 1x30 0x10 1x30 }
      - { series: 'sinterwatch_alarm_active{source="bof-2", condition="too_hot"}', values: 1x30 0x130 }
    promql_expr_test:
      - { <<: *quiet, eval_time: 50m }
      - <<: *quiet
        eval_time: 150m
        exp_samples: [{ labels: '{alertname="SinterwatchHeatsOffTarget"}', value: 1 }]

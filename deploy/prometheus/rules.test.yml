# promtool test rules rules.test.yml
# Each case gives all that is firing, so no other rule may fire beside it.
rule_files:
  - rules.yml

tests:
  - name: a daemon that goes away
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
      - &up { series: 'up{job="sinterwatch"}', values: 1x60 }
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
            exp_annotations: { summary: "daemon/low_disk stands, and operators cannot mend it." }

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

  - name: one signal is lost for good, and one for a moment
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

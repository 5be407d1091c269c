# For `promtool test rules`. Samples are a minute apart. ALERTS lists all that fires, so no other alert goes unseen.
rule_files: [../../deploy/prometheus-rules.yml]
tests:
  - name: an idle service is quiet
    interval: 1m
    input_series:
      - &up { series: 'up{job="tellwell", instance="a"}', values: 1x120 }
      - &workers { series: 'tellwell_workers{job="tellwell", instance="a"}', values: 1x120 }
      - { series: 'up{job="node", instance="a"}', values: 0x120 }
      # Failures from before Prometheus began to scrape.
      - { series: 'tellwell_deliveries_total{job="tellwell", state="failed", reason="rejected"}', values: 90x120 }
    promql_expr_test:
      - &never { expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: [] }

  - name: a busy service is quiet, with a few failures, brief problems and one of two API processes down
    interval: 1m
    input_series:
      - *up
      - *workers
      - { series: 'up{job="tellwell", instance="b"}', values: 0x120 }
      - { series: 'tellwell_deliveries_total{job="tellwell", state="sent", reason="confirmed"}', values: 0+100x120 }
      - { series: 'tellwell_deliveries_total{job="tellwell", state="failed", reason="rejected"}', values: 0+4x120 }
      - { series: 'tellwell_deliveries_total{job="tellwell", state="suppressed", reason="muted"}', values: 0+500x120 }
      - { series: 'tellwell_problem{job="tellwell", name="no_worker", severity="critical"}', values: _ 1 1 stale }
      - { series: 'tellwell_problem{job="tellwell", name="poller_dead", severity="warning"}', values: 1x3 stale }
      - { series: 'tellwell_problem{job="tellwell", name="sender_slowed", severity="info"}', values: 1x50 stale }
      - { series: 'tellwell_problem{job="tellwell", name="sending_paused", severity="critical"}', values: 1x20 stale }
    promql_expr_test: [*never]

  - name: a job of another name is quiet while it is scraped
    interval: 1m
    input_series:
      - { series: 'tellwell_workers{job="pods"}', values: 1x120 }
    promql_expr_test: [*never]

  - name: an API that stops answering is one alert, which ends when it is back
    interval: 1m
    input_series:
      - { series: 'up{job="tellwell", instance="a"}', values: 1 0x10 1x10 }
    promql_expr_test:
      - expr: ALERTS
        eval_time: 10m
        exp_samples:
          - { labels: 'ALERTS{alertname="TellwellDown", alertstate="firing", job="tellwell", severity="critical"}', value: 1 }
      - { expr: ALERTS, eval_time: 13m, exp_samples: [] }

  - name: nothing is scraped
    interval: 1m
    input_series:
      - { series: 'up{job="node"}', values: 1x10 }
    promql_expr_test:
      - expr: ALERTS
        eval_time: 6m
        exp_samples:
          - { labels: 'ALERTS{alertname="TellwellNotScraped", alertstate="firing", severity="critical"}', value: 1 }

  - name: a problem fires by its severity, once for all senders and API processes, whatever its name
    interval: 1m
    input_series:
      - *up
      - *workers
      - series: tellwell_problem{job="tellwell", instance="a", name="token_refused", sender="club", severity="critical"}
        values: 1x70
      - series: tellwell_problem{job="tellwell", instance="b", name="token_refused", sender="club", severity="critical"}
        values: 1x70
      - series: tellwell_problem{job="tellwell", instance="a", name="token_refused", sender="shop", severity="critical"}
        values: 1x70
      - { series: 'tellwell_problem{job="tellwell", name="added_later", severity="warning"}', values: 1x70 }
      - { series: 'tellwell_problem{job="tellwell", name="sender_slowed", severity="info"}', values: 1x70 }
      - { series: 'tellwell_problem{job="tellwell", name="sending_paused", severity="critical"}', values: 1x70 }
    alert_rule_test:
      - alertname: TellwellNotDelivering
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: tellwell, name: token_refused, severity: critical }
            exp_annotations:
              summary: "Tellwell cannot deliver: token_refused, for 2 senders."
              description: &ask_doctor >-
                Run `tellwell doctor`, or open the console. Both say what is wrong, for which sender, and how to fix it.
      - alertname: TellwellProblem
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: tellwell, name: added_later, severity: warning }
            exp_annotations: { summary: "Tellwell has a problem: added_later.", description: *ask_doctor }
      - alertname: TellwellLeftPaused
        eval_time: 31m
        exp_alerts:
          - exp_labels: { job: tellwell, name: sending_paused, severity: warning }
            exp_annotations:
              summary: An operator paused all sending over 30 minutes ago, and deadlines keep running.
              description: Resume sending on the console's Credentials page.
      - alertname: TellwellMinorProblemLasts
        eval_time: 61m
        exp_alerts:
          - exp_labels: { job: tellwell, name: sender_slowed, severity: info }
            exp_annotations:
              summary: "A problem that usually passes by itself has lasted an hour: sender_slowed."
              description: *ask_doctor

  - name: steady failures fire
    interval: 1m
    input_series:
      - *up
      - *workers
      - { series: 'tellwell_deliveries_total{job="tellwell", state="sent", reason="confirmed"}', values: 0+9x120 }
      - { series: 'tellwell_deliveries_total{job="tellwell", state="uncertain", reason="timeout"}', values: 0+1x120 }
    alert_rule_test:
      - alertname: TellwellDeliveriesFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: { job: tellwell, severity: warning }
            exp_annotations:
              summary: 10% of the last 30 minutes' messages failed or are uncertain.
              description: &see_console The console's pages Failed and Uncertain group them by cause, and can send them again.

  - name: the first failure of its reason fires on a quiet service, and is forgotten after 30 minutes
    interval: 1m
    input_series:
      - *up
      - *workers
      - { series: 'tellwell_deliveries_total{job="tellwell", state="sent", reason="confirmed"}', values: 900x120 }
      - { series: 'tellwell_deliveries_total{job="tellwell", state="failed", reason="rejected"}', values: _x60 1x60 }
    alert_rule_test:
      - alertname: TellwellDeliveriesFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: { job: tellwell, severity: warning }
            exp_annotations:
              summary: 100% of the last 30 minutes' messages failed or are uncertain.
              description: *see_console
      - { alertname: TellwellDeliveriesFailing, eval_time: 92m, exp_alerts: [] }

# Alert rules for Tellwell. Name this file under `rule_files`, and scrape /metrics in a job with "tellwell" in its name.
# One job is one installation. Its API processes all report the same figures, so the rules count each figure once.
groups:
  - name: tellwell
    rules:
      - alert: TellwellDown
        expr: max by (job) (up{job=~".*tellwell.*"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Tellwell's API does not answer, or cannot read its database.
          description: >-
            Prometheus's page of targets has the error. With 503, check PostgreSQL. With 401 or 403, give Prometheus a
            key with the scope read and no limits. Otherwise, start Tellwell.

      - alert: TellwellNotScraped
        expr: absent(tellwell_workers) unless on () up{job=~".*tellwell.*"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has no metrics from Tellwell, so no other alert about it can fire.
          description: Add a job named tellwell that scrapes the API's /metrics, and check that it finds a target.

      # Tellwell grades its own problems, so these rules also cover those of later versions. A problem that many
      # senders share is one alert.
      - record: job_name_severity:tellwell_problem:count
        expr: count by (job, name, severity) (max by (job, name, severity, sender) (tellwell_problem))

      - alert: TellwellNotDelivering
        expr: job_name_severity:tellwell_problem:count{severity="critical", name!="sending_paused"}
        for: 2m
        annotations:
          summary: >-
            Tellwell cannot deliver: {{ $labels.name }}{{ if gt $value 1.0 }}, for {{ $value }} senders{{ end }}.
          description: &ask_doctor >-
            Run `tellwell doctor`, or open the console. Both say what is wrong, for which sender, and how to fix it.

      - alert: TellwellProblem
        expr: job_name_severity:tellwell_problem:count{severity="warning"}
        for: 5m
        annotations:
          summary: >-
            Tellwell has a problem: {{ $labels.name }}{{ if gt $value 1.0 }}, for {{ $value }} senders{{ end }}.
          description: *ask_doctor

      - alert: TellwellMinorProblemLasts
        expr: job_name_severity:tellwell_problem:count{severity="info"}
        for: 1h
        annotations:
          summary: "A problem that usually passes by itself has lasted an hour: {{ $labels.name }}."
          description: *ask_doctor

      - alert: TellwellLeftPaused
        expr: job_name_severity:tellwell_problem:count{name="sending_paused"}
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An operator paused all sending over 30 minutes ago, and deadlines keep running.
          description: Resume sending on the console's Credentials page.

      # A counter appears with its first count, which increase() would miss. So a new one is taken whole, provided that
      # Tellwell was already being scraped.
      - record: job_state_reason:tellwell_deliveries:increase30m
        expr: |
          (
            max by (job, state, reason) (tellwell_deliveries_total)
              unless on (job, state, reason) last_over_time(tellwell_deliveries_total[1d] offset 30m)
              and on (job) last_over_time(tellwell_workers[1d] offset 30m)
          )
          or max by (job, state, reason) (increase(tellwell_deliveries_total[30m]))

      - alert: TellwellDeliveriesFailing
        expr: |
          sum by (job) (job_state_reason:tellwell_deliveries:increase30m{state=~"failed|uncertain"})
            / sum by (job) (job_state_reason:tellwell_deliveries:increase30m{state=~"sent|failed|uncertain"})
            > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last 30 minutes' messages failed or are uncertain."
          description: The console's pages Failed and Uncertain group them by cause, and can send them again.

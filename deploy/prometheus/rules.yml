# Only streamnb_info carries the namespace, so each rule joins on it to gain the label `ns`.
# Counters are each worker's own, and are summed. Gauges read from Redis are the same on every
# worker, and take the max.
groups:
  - name: streamnb
    rules:
      # Includes workers that died inside a rate's window. topk keeps the join valid when an
      # address passes from one namespace's worker to another's.
      - record: instance:streamnb_info:last5m
        expr: topk by (job, instance) (1, last_over_time(streamnb_info[5m]))

      - record: ns_action:streamnb_messages:rate5m
        expr: |
          sum by (ns, action) (
            rate(streamnb_messages_total[5m])
            * on (job, instance) group_left (ns) instance:streamnb_info:last5m
          )

      - record: ns:streamnb_messages:rate5m
        expr: sum by (ns) (ns_action:streamnb_messages:rate5m)

      # Absent until 200 labelled verdicts named the class: with fewer, it is too noisy to alert on.
      - record: ns_class:streamnb_precision:max
        expr: |
          max by (ns, class) (
            (
              streamnb_precision{sample="all"}
              and on (job, instance, class)
              sum by (job, instance, class) (
                label_replace(streamnb_confusion{sample="all"}, "class", "$1", "predicted", "(.*)")
              ) >= 200
            ) * on (job, instance) group_left (ns) streamnb_info
          )

      - record: ns_figure:streamnb_estimate:low
        expr: |
          max by (ns, figure) (
            streamnb_estimate{bound="low"} * on (job, instance) group_left (ns) streamnb_info
          )

      - record: ns_class:streamnb_model_labels:max
        expr: |
          max by (ns, class) (
            streamnb_model_labels * on (job, instance) group_left (ns) streamnb_info
          )

      # Present only while shadow mode is on, which keeps a look back over a month cheap.
      - record: ns:streamnb_shadow:on
        expr: |
          group by (ns) (
            streamnb_switch{switch="shadow"} * on (job, instance) group_left (ns) streamnb_info == 1
          )

      # These two watch the interval's low end, so that too few labels raise no alarm.
      - alert: StreamnbCleanBlocked
        expr: max by (ns) (ns_figure:streamnb_estimate:low{figure="clean_blocked"}) > 0.005
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.ns }} has blocked at least {{ $value | humanizePercentage }} of clean
            messages.
          action: Run `streamnb brake on`, then check the latest rules and labels.

      # The estimate covers 30 days, and counts all the spam of shadow mode as allowed.
      - alert: StreamnbSpamAllowed
        expr: |
          max by (ns) (ns_figure:streamnb_estimate:low{figure="spam_allowed"}) > 0.25
          unless on (ns) last_over_time(ns:streamnb_shadow:on[30d])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.ns }} has allowed at least {{ $value | humanizePercentage }} of spam.'
          action: Label more on the review page, and check the rules that allow.

      - alert: StreamnbWave
        expr: |
          sum by (ns) (
            increase(streamnb_verdict_reasons_total{reason="flood"}[5m])
            * on (job, instance) group_left (ns) instance:streamnb_info:last5m
          ) >= 25
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.ns }} held {{ $value | printf "%.0f" }} messages of a flood or a wave in 5
            minutes.
          action: Label one of them on the review page, as spam or as clean.

      # A target that has never answered can only be known by its job's name.
      - alert: StreamnbWorkerDown
        expr: |
          up{job=~".*streamnb.*"} == 0
          or (up == 0 and on (job, instance) last_over_time(streamnb_info[1d]))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} does not answer scrapes.
          action: Read its log and restart it. The other workers take over its messages.

      - alert: StreamnbWorkerNotReady
        expr: |
          (streamnb_ready == 0 or streamnb_redis_up == 0)
          * on (job, instance) group_left (ns) streamnb_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} of {{ $labels.ns }} runs but cannot work.
          action: Its log says why. Check Redis, and that [model] matches the stored model.

      # Service discovery drops a dead worker's target, and its `up` series with it.
      - alert: StreamnbNoWorkerReady
        expr: |
          (
            group by (ns) (last_over_time(streamnb_info[1d]))
            unless group by (ns) (streamnb_info and on (job, instance) streamnb_ready == 1)
          ) or absent(last_over_time(streamnb_info[1d]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is answering {{ or $labels.ns "any namespace" }}.
          action: Check Redis, then start a worker. Messages wait in the stream meanwhile.

      - alert: StreamnbBacklogOld
        expr: |
          max by (ns, stream) (
            streamnb_backlog_age_seconds * on (job, instance) group_left (ns) streamnb_info
          ) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            The oldest of {{ $labels.ns }}'s {{ $labels.stream }} has waited
            {{ $value | humanizeDuration }}.
          action: >-
            Run `streamnb status`. For messages, add workers. Labels are learned by one worker at
            a time.

      - alert: StreamnbPrecisionFalling
        expr: |
          ns_class:streamnb_precision:max
          < max_over_time(ns_class:streamnb_precision:max[7d]) - 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Precision for {{ $labels.class }} in {{ $labels.ns }} fell to
            {{ $value | humanizePercentage }}.
          action: >-
            If clean messages are being blocked, run `streamnb brake on`. Look for wrong labels
            with `streamnb labels --by WHO --since DATE`, and undo them with
            `streamnb revert WHO --since DATE`.

      # Twice the usual share and 5 points more, over at least 100 messages. The offset keeps the
      # jump itself out of the usual share until the alert has fired.
      - alert: StreamnbBlockRateJumped
        expr: |
          sum by (ns) (ns_action:streamnb_messages:rate5m{action="block"})
          / (ns:streamnb_messages:rate5m >= 100 / 300)
          > 0.05 + 2 * (
            sum by (ns) (
              sum_over_time(ns_action:streamnb_messages:rate5m{action="block"}[1d] offset 30m)
            ) / sum_over_time(ns:streamnb_messages:rate5m[1d] offset 30m)
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.ns }} blocks {{ $value | humanizePercentage }} of messages, far more than
            usual.
          action: >-
            Read some of the blocked messages. If they are clean, run `streamnb brake on`, then
            check the latest rules and labels.

      # The model's age would not tell, because traffic alone also leads to refits.
      - alert: StreamnbLabelsStopped
        expr: |
          sum by (ns) (changes(ns_class:streamnb_model_labels:max[1d])) == 0
          and on (ns) ns_class:streamnb_model_labels:max offset 1d
          and max_over_time(ns:streamnb_messages:rate5m[6h]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.ns }} has traffic, but has learned nothing for a day.'
          action: >-
            Check that moderators' tools still write labels, and look for rejected ones with
            `streamnb dead list`.

      # `increase` misses what a new worker counted before its first scrape, such as the message
      # that crashed the last one. So a new series counts in full.
      - alert: StreamnbDeadLetters
        expr: |
          sum by (ns, reason) (
            (
              streamnb_dead_letters_total
              unless last_over_time(streamnb_dead_letters_total[1h] offset 5m)
              or increase(streamnb_dead_letters_total[5m])
            ) * on (job, instance) group_left (ns) instance:streamnb_info:last5m
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.ns }} is setting entries aside as {{ $labels.reason }}.'
          action: Run `streamnb dead list`, mend the cause, then run `streamnb dead replay`.

      - alert: StreamnbTrimmingHeld
        expr: |
          max by (ns, stream, group) (
            streamnb_trimming_held * on (job, instance) group_left (ns) streamnb_info
          ) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Consumer group {{ $labels.group }} keeps {{ $labels.ns }}'s {{ $labels.stream }} from
            being trimmed.
          action: Restart that group's consumer or, if it is gone for good, XGROUP DESTROY it.

      - alert: StreamnbRedisNearlyFull
        expr: |
          max by (ns) (
            streamnb_redis_used_bytes / streamnb_redis_max_bytes
            * on (job, instance) group_left (ns) streamnb_info
          ) > 0.85
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The Redis of {{ $labels.ns }} is {{ $value | humanizePercentage }} full.
          action: >-
            Raise maxmemory, or lower lookup.megabytes and streams.max_length. A full Redis refuses
            new messages and labels.

      - alert: StreamnbSettingsRefused
        expr: (streamnb_config_ok == 0) * on (job, instance) group_left (ns) streamnb_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} of {{ $labels.ns }} refused its edited settings.
          action: Mend the key that its log names. It keeps the old rules, but could not restart.

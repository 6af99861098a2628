# promtool test rules rules_test.yml
# Most tests have two workers in the namespace `chat`, which must raise one alert between them,
# and one in `shop` that must raise none.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a worker is down, whatever its job is called
    interval: 1m
    input_series:
      - {series: 'streamnb_info{job="pods", instance="a", ns="chat"}', values: 1x9 stale}
      - {series: 'up{job="pods", instance="a"}', values: 1x9 0x10}
      - {series: 'up{job="pods", instance="another-program"}', values: 0x20}
      - {series: 'up{job="streamnb", instance="never-started"}', values: _x10 0x10}
      - {series: 'up{job="streamnb", instance="restarted"}', values: 1x9 0 1x10}
    alert_rule_test:
      - {eval_time: 11m, alertname: StreamnbWorkerDown}
      - eval_time: 12m
        alertname: StreamnbWorkerDown
        exp_alerts:
          - exp_labels: {severity: warning, job: pods, instance: a}
            exp_annotations:
              summary: Worker a does not answer scrapes.
              action: &restart Read its log and restart it. The other workers take over its messages.
          - exp_labels: {severity: warning, job: streamnb, instance: never-started}
            exp_annotations:
              summary: Worker never-started does not answer scrapes.
              action: *restart

  - name: a worker runs but cannot work
    interval: 1m
    input_series:
      - &a {series: 'streamnb_info{instance="a", ns="chat"}', values: 1x600}
      - &b {series: 'streamnb_info{instance="b", ns="chat"}', values: 1x600}
      - &c {series: 'streamnb_info{instance="c", ns="shop"}', values: 1x600}
      - {series: 'streamnb_ready{instance="a"}', values: 1x9 0x10}
      - {series: 'streamnb_ready{instance="b"}', values: 1x20}
      - {series: 'streamnb_ready{instance="c"}', values: 0x3 1x16}
      - {series: 'streamnb_redis_up{instance="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: StreamnbWorkerNotReady}
      - {eval_time: 15m, alertname: StreamnbNoWorkerReady}
      - eval_time: 15m
        alertname: StreamnbWorkerNotReady
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat, instance: a}
            exp_annotations:
              summary: Worker a of chat runs but cannot work.
              action: &ask Its log says why. Check Redis, and that [model] matches the stored model.
          - exp_labels: {severity: warning, ns: chat, instance: b}
            exp_annotations:
              summary: Worker b of chat runs but cannot work.
              action: *ask

  - name: the last worker of a namespace vanishes from service discovery
    interval: 1m
    input_series:
      - {series: 'streamnb_info{instance="a", ns="chat"}', values: 1x4 stale}
      - {series: 'streamnb_ready{instance="a"}', values: 1x4 stale}
      - {series: 'streamnb_info{instance="b", ns="chat"}', values: 1x9 stale}
      - {series: 'streamnb_ready{instance="b"}', values: 1x9 stale}
      - *c
      - {series: 'streamnb_ready{instance="c"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: StreamnbNoWorkerReady}
      - eval_time: 1h
        alertname: StreamnbNoWorkerReady
        exp_alerts:
          - exp_labels: {severity: critical, ns: chat}
            exp_annotations:
              summary: No worker is answering chat.
              action: &start Check Redis, then start a worker. Messages wait in the stream meanwhile.

  - name: no worker was ever seen
    interval: 1m
    alert_rule_test:
      - eval_time: 2m
        alertname: StreamnbNoWorkerReady
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No worker is answering any namespace., action: *start}

  - name: the estimates are surely bad, which shadow mode excuses for spam even once it is over
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - series: streamnb_estimate{instance="a", figure="clean_blocked", bound="low"}
        values: &blocking 0.001x9 0.02x20
      - series: streamnb_estimate{instance="b", figure="clean_blocked", bound="low"}
        values: *blocking
      - {series: 'streamnb_estimate{instance="c", figure="clean_blocked", bound="low"}', values: 0x30}
      - series: streamnb_estimate{instance="c", figure="clean_blocked", bound="high"}
        values: 0.3x30
      - series: streamnb_estimate{instance="a", figure="spam_allowed", bound="low"}
        values: 0.1x9 0.4x20
      - {series: 'streamnb_estimate{instance="c", figure="spam_allowed", bound="low"}', values: 1x30}
      - {series: 'streamnb_switch{instance="a", switch="shadow"}', values: 0x30}
      - {series: 'streamnb_switch{instance="c", switch="shadow"}', values: 1x5 0x24}
    alert_rule_test:
      - {eval_time: 24m, alertname: StreamnbCleanBlocked}
      - {eval_time: 24m, alertname: StreamnbSpamAllowed}
      - eval_time: 25m
        alertname: StreamnbCleanBlocked
        exp_alerts:
          - exp_labels: {severity: critical, ns: chat}
            exp_annotations:
              summary: chat has blocked at least 2% of clean messages.
              action: Run `streamnb brake on`, then check the latest rules and labels.
      - eval_time: 25m
        alertname: StreamnbSpamAllowed
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat}
            exp_annotations:
              summary: chat has allowed at least 40% of spam.
              action: Label more on the review page, and check the rules that allow.

  - name: a wave is too small for either worker alone, and passes
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - {series: 'streamnb_verdict_reasons_total{instance="a", reason="flood"}', values: &wave 0x9 0+4x5 20x15}
      - {series: 'streamnb_verdict_reasons_total{instance="b", reason="flood"}', values: *wave}
      - {series: 'streamnb_verdict_reasons_total{instance="c", reason="flood"}', values: 0+2x30}
      - {series: 'streamnb_verdict_reasons_total{instance="c", reason="model"}', values: 0+900x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: StreamnbWave}
      - eval_time: 15m
        alertname: StreamnbWave
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat}
            exp_annotations:
              summary: chat held 40 messages of a flood or a wave in 5 minutes.
              action: Label one of them on the review page, as spam or as clean.
      - {eval_time: 21m, alertname: StreamnbWave}

  - name: a backlog grows old, and its age is not summed over workers
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - {series: 'streamnb_backlog_age_seconds{instance="a", stream="messages"}', values: 40x9 90x9}
      - {series: 'streamnb_backlog_age_seconds{instance="b", stream="messages"}', values: 40x9 90x9}
      - {series: 'streamnb_backlog_age_seconds{instance="c", stream="messages"}', values: 0x11 90 0x7}
    alert_rule_test:
      - {eval_time: 9m, alertname: StreamnbBacklogOld}
      - eval_time: 12m
        alertname: StreamnbBacklogOld
        exp_alerts:
          - exp_labels: {severity: critical, ns: chat, stream: messages}
            exp_annotations:
              summary: The oldest of chat's messages has waited 1m 30s.
              action: >-
                Run `streamnb status`. For messages, add workers. Labels are learned by one worker
                at a time.

  - name: precision falls, on enough labels to mean it
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - series: streamnb_precision{instance="a", sample="all", class="spam"}
        values: &falling 0.98x9 0.95x29 0.9x29
      - {series: 'streamnb_precision{instance="b", sample="all", class="spam"}', values: *falling}
      - {series: 'streamnb_precision{instance="c", sample="all", class="spam"}', values: *falling}
      - series: streamnb_confusion{instance="a", sample="all", true="spam", predicted="spam"}
        values: 180x70
      - series: streamnb_confusion{instance="a", sample="all", true="ham", predicted="spam"}
        values: 20x70
      - series: streamnb_confusion{instance="b", sample="all", true="spam", predicted="spam"}
        values: 180x70
      - series: streamnb_confusion{instance="b", sample="all", true="ham", predicted="spam"}
        values: 20x70
      - series: streamnb_confusion{instance="c", sample="all", true="spam", predicted="spam"}
        values: 18x70
      - series: streamnb_confusion{instance="c", sample="all", true="spam", predicted="ham"}
        values: 900x70
    alert_rule_test:
      - {eval_time: 39m, alertname: StreamnbPrecisionFalling}
      - eval_time: 55m
        alertname: StreamnbPrecisionFalling
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat, class: spam}
            exp_annotations:
              summary: Precision for spam in chat fell to 90%.
              action: >-
                If clean messages are being blocked, run `streamnb brake on`. Look for wrong labels
                with `streamnb labels --by WHO --since DATE`, and undo them with
                `streamnb revert WHO --since DATE`.

  - name: the block rate jumps, which a steady or a quiet namespace's does not
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - {series: 'streamnb_info{instance="d", ns="quiet"}', values: 1x80}
      - {series: 'streamnb_messages_total{instance="a", action="allow"}', values: 0+95x59 5700+50x20}
      - {series: 'streamnb_messages_total{instance="a", action="block"}', values: 0+5x59 300+50x20}
      - {series: 'streamnb_messages_total{instance="b", action="allow"}', values: 0+95x59 5700+70x20}
      - {series: 'streamnb_messages_total{instance="b", action="block"}', values: 0+5x59 300+30x20}
      - {series: 'streamnb_messages_total{instance="c", action="allow"}', values: 0+40x80}
      - {series: 'streamnb_messages_total{instance="c", action="block"}', values: 0+60x80}
      - {series: 'streamnb_messages_total{instance="d", action="allow"}', values: 0+2x80}
      - {series: 'streamnb_messages_total{instance="d", action="block"}', values: 0x59 0+5x20}
    alert_rule_test:
      - {eval_time: 60m, alertname: StreamnbBlockRateJumped}
      - eval_time: 72m
        alertname: StreamnbBlockRateJumped
        exp_alerts:
          - exp_labels: {severity: critical, ns: chat}
            exp_annotations:
              summary: chat blocks 40% of messages, far more than usual.
              action: >-
                Read some of the blocked messages. If they are clean, run `streamnb brake on`, then
                check the latest rules and labels.

  - name: an address passes to another namespace's worker
    interval: 1m
    input_series:
      - {series: 'streamnb_info{instance="a", ns="chat"}', values: 1x9 stale}
      - {series: 'streamnb_info{instance="a", ns="shop"}', values: _x10 1x10}
      - {series: 'streamnb_messages_total{instance="a", action="allow"}', values: 0+60x20}
    promql_expr_test:
      - expr: sum(ns:streamnb_messages:rate5m)
        eval_time: 11m
        exp_samples: [{labels: "{}", value: 1}]

  - name: labels stop while messages go on
    interval: 2m
    input_series:
      - {series: 'streamnb_info{instance="a", ns="chat"}', values: 1x740}
      - {series: 'streamnb_info{instance="c", ns="shop"}', values: 1x740}
      - {series: 'streamnb_info{instance="d", ns="busy"}', values: 1x740}
      - {series: 'streamnb_model_labels{instance="a", class="spam"}', values: 40x740}
      - {series: 'streamnb_model_labels{instance="c", class="spam"}', values: 40x740}
      - {series: 'streamnb_model_labels{instance="d", class="spam"}', values: 40x99 41x640}
      - {series: 'streamnb_messages_total{instance="a", action="allow"}', values: 0+10x740}
      - {series: 'streamnb_messages_total{instance="c", action="allow"}', values: 500x740}
      - {series: 'streamnb_messages_total{instance="d", action="allow"}', values: 0+10x740}
    alert_rule_test:
      - {eval_time: 24h, alertname: StreamnbLabelsStopped}
      - eval_time: 24h20m
        alertname: StreamnbLabelsStopped
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat}
            exp_annotations:
              summary: chat has traffic, but has learned nothing for a day.
              action: >-
                Check that moderators' tools still write labels, and look for rejected ones with
                `streamnb dead list`.

  - name: dead letters, from a running worker and from before a new one's first scrape
    interval: 1m
    input_series:
      - *a
      - *b
      - {series: 'streamnb_dead_letters_total{instance="a", reason="empty"}', values: 0x9 3x30}
      - {series: 'streamnb_dead_letters_total{instance="a", reason="no_id"}', values: 0x40}
      - {series: 'streamnb_dead_letters_total{instance="b", reason="crashed"}', values: _x10 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: StreamnbDeadLetters}
      - eval_time: 11m
        alertname: StreamnbDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat, reason: empty}
            exp_annotations:
              summary: chat is setting entries aside as empty.
              action: &mend Run `streamnb dead list`, mend the cause, then run `streamnb dead replay`.
          - exp_labels: {severity: warning, ns: chat, reason: crashed}
            exp_annotations: {summary: chat is setting entries aside as crashed., action: *mend}
      - {eval_time: 20m, alertname: StreamnbDeadLetters}

  - name: a consumer group holds up trimming
    interval: 1m
    input_series:
      - *a
      - *b
      - {series: 'streamnb_trimming_held{instance="a", stream="verdicts", group="app"}', values: 1x40}
      - {series: 'streamnb_trimming_held{instance="b", stream="verdicts", group="app"}', values: 1x40}
      - {series: 'streamnb_trimming_held{instance="a", stream="labels"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: StreamnbTrimmingHeld}
      - eval_time: 30m
        alertname: StreamnbTrimmingHeld
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat, stream: verdicts, group: app}
            exp_annotations:
              summary: Consumer group app keeps chat's verdicts from being trimmed.
              action: Restart that group's consumer or, if it is gone for good, XGROUP DESTROY it.

  - name: Redis nears its limit, if it has one
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - {series: 'streamnb_redis_used_bytes{instance="a"}', values: 800x9 900x9}
      - {series: 'streamnb_redis_used_bytes{instance="b"}', values: 800x9 900x9}
      - {series: 'streamnb_redis_used_bytes{instance="c"}', values: 5000x19}
      - {series: 'streamnb_redis_max_bytes{instance="a"}', values: 1000x19}
      - {series: 'streamnb_redis_max_bytes{instance="b"}', values: 1000x19}
    alert_rule_test:
      - {eval_time: 9m, alertname: StreamnbRedisNearlyFull}
      - eval_time: 15m
        alertname: StreamnbRedisNearlyFull
        exp_alerts:
          - exp_labels: {severity: critical, ns: chat}
            exp_annotations:
              summary: The Redis of chat is 90% full.
              action: >-
                Raise maxmemory, or lower lookup.megabytes and streams.max_length. A full Redis
                refuses new messages and labels.

  - name: edited settings are refused, and not mended
    interval: 1m
    input_series:
      - *a
      - *c
      - {series: 'streamnb_config_ok{instance="a"}', values: 1x9 0x9}
      - {series: 'streamnb_config_ok{instance="c"}', values: 1x9 0 0 1x7}
    alert_rule_test:
      - {eval_time: 14m, alertname: StreamnbSettingsRefused}
      - eval_time: 15m
        alertname: StreamnbSettingsRefused
        exp_alerts:
          - exp_labels: {severity: warning, ns: chat, instance: a}
            exp_annotations:
              summary: Worker a of chat refused its edited settings.
              action: Mend the key that its log names. It keeps the old rules, but could not restart.

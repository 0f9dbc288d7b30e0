# promtool test rules deploy/prometheus/rules.test.yaml
# A sample a minute. `5+2x10` is 5, 7, ... 25.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a stage that has work and finishes none is stalled; one that is idle, busy or capped is not
    interval: 1m
    input_series:
      # It hangs from the 10th minute.
      - {series: 'shapecrawl_lag_records{stage="parser", topic="pages.raw"}', values: 7+0x30}
      - {series: 'shapecrawl_records_in_total{stage="parser"}', values: 0+5x10 50+0x19}
      - {series: 'shapecrawl_lag_records{stage="shaper", topic="images.found"}', values: 0+0x30}
      - {series: 'shapecrawl_records_in_total{stage="shaper"}', values: 90+0x30}
      - {series: 'shapecrawl_lag_records{stage="indexer", topic="urls.status"}', values: 500+0x30}
      - {series: 'shapecrawl_records_in_total{stage="indexer"}', values: 0+1x30}
      - {series: 'shapecrawl_lag_records{stage="fetcher", topic="urls.todo"}', values: 4+0x30}
      - {series: 'shapecrawl_records_in_total{stage="fetcher"}', values: 9+0x30}
      - {series: 'shapecrawl_bandwidth_waiting_transfers{stage="fetcher"}', values: 4+0x30}
    alert_rule_test:
      - {alertname: ShapecrawlStageStalled, eval_time: 17m, exp_alerts: []}
      - alertname: ShapecrawlStageStalled
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, stage: parser}
            exp_annotations: &parser-stalled
              summary: Records wait for the parser stage, and it finishes none.
              runbook: docs/operations/runbook.md#shapecrawlstagestalled

  - name: with all its consumers dead a stage is stalled and its lag grows, whatever another installation does
    interval: 1m
    input_series:
      - series: 'shapecrawl_lag_records{namespace="a", job="fetcher", stage="parser", topic="pages.raw"}'
        values: 0+20x60
      - series: 'shapecrawl_lag_records{namespace="a", job="indexer", stage="parser", topic="pages.raw"}'
        values: 0+20x60
      - {series: 'shapecrawl_records_in_total{namespace="a", stage="parser"}', values: 0 5 stale}
      - {series: 'shapecrawl_lag_records{namespace="b", stage="parser", topic="pages.raw"}', values: 9+0x60}
      - {series: 'shapecrawl_records_in_total{namespace="b", stage="parser"}', values: 0+5x60}
    promql_expr_test:
      - expr: stage:shapecrawl_lag_records:sum{namespace="a"}
        eval_time: 10m
        exp_samples:
          - {labels: 'stage:shapecrawl_lag_records:sum{namespace="a", stage="parser"}', value: 200}
    alert_rule_test:
      - alertname: ShapecrawlStageStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, stage: parser}
            exp_annotations: *parser-stalled
      - alertname: ShapecrawlLagGrowing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, stage: parser}
            exp_annotations:
              summary: The lag of the parser stage has been growing for half an hour.
              runbook: docs/operations/runbook.md#shapecrawllaggrowing

  - name: lag that jumps at the start of a crawl, or that drains, is not growing
    interval: 1m
    input_series:
      - {series: 'shapecrawl_lag_records{stage="fetcher", topic="urls.todo"}', values: 0+0x19 1000+0x60}
      - {series: 'shapecrawl_lag_records{stage="shaper", topic="images.found"}', values: 9000-100x80}
    alert_rule_test:
      - {alertname: ShapecrawlLagGrowing, eval_time: 34m, exp_alerts: []}
      - {alertname: ShapecrawlLagGrowing, eval_time: 55m, exp_alerts: []}

  - name: an embedder that is away raises no alert about its records
    interval: 1m
    input_series:
      - {series: 'shapecrawl_lag_records{stage="embedder", topic="images.todo"}', values: 0+20x60}
      - {series: 'shapecrawl_lost_records_total{stage="embedder", topic="images.todo"}', values: 0+0x39 9+0x20}
    alert_rule_test:
      - {alertname: ShapecrawlStageStalled, eval_time: 55m, exp_alerts: []}
      - {alertname: ShapecrawlLagGrowing, eval_time: 55m, exp_alerts: []}
      - {alertname: ShapecrawlRecordsLost, eval_time: 55m, exp_alerts: []}

  - name: jobs are stalled when their worker finishes none, and not when it is slow, starting or on another kind
    interval: 1m
    input_series:
      - {series: 'shapecrawl_image_jobs{namespace="absent", kind="embedding", state="leased"}', values: 64+0x60}
      - {series: 'shapecrawl_finished_jobs_total{namespace="absent", kind="detectors"}', values: 0+9x60}
      - {series: 'shapecrawl_image_jobs{namespace="hung", kind="outlines", state="waiting"}', values: 5+0x60}
      - {series: 'shapecrawl_finished_jobs_total{namespace="hung", kind="outlines"}', values: 0+1x5 5+0x54}
      - {series: 'shapecrawl_image_jobs{namespace="slow", kind="subject", state="waiting"}', values: 900000+0x60}
      - {series: 'shapecrawl_finished_jobs_total{namespace="slow", kind="embedding"}', values: 0+1x60}
      - {series: 'shapecrawl_image_jobs{namespace="starting", kind="embedding", state="leased"}', values: 64+0x60}
      - {series: 'shapecrawl_finished_jobs_total{namespace="starting", kind="embedding"}', values: _x25 0+50x35}
      - {series: 'shapecrawl_image_jobs{namespace="idle", kind="embedding", state="failed"}', values: 3+0x60}
    alert_rule_test:
      - {alertname: ShapecrawlJobsStalled, eval_time: 24m, exp_alerts: []}
      - alertname: ShapecrawlJobsStalled
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: absent, stage: embedder}
            exp_annotations:
              summary: Jobs on stored images wait for the embedder, and it finishes none.
              runbook: docs/operations/runbook.md#shapecrawljobsstalled
          - exp_labels: {severity: warning, namespace: hung, stage: shaper}
            exp_annotations:
              summary: Jobs on stored images wait for the shaper, and it finishes none.
              runbook: docs/operations/runbook.md#shapecrawljobsstalled

  - name: failed jobs count as a share of their kind, and not when they are a handful
    interval: 1m
    input_series:
      - {series: 'shapecrawl_finished_jobs_total{kind="subject", outcome="failed"}', values: 0+5x30}
      - {series: 'shapecrawl_finished_jobs_total{kind="subject", outcome="done"}', values: 0+20x30}
      - {series: 'shapecrawl_finished_jobs_total{kind="embedding", outcome="failed"}', values: 0+5x30}
      - {series: 'shapecrawl_finished_jobs_total{kind="embedding", outcome="done"}', values: 0+200x30}
      - {series: 'shapecrawl_finished_jobs_total{kind="detectors", outcome="failed"}', values: 0 3+0x29}
    alert_rule_test:
      - {alertname: ShapecrawlJobsFailing, eval_time: 5m, exp_alerts: []}
      - alertname: ShapecrawlJobsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, kind: subject}
            exp_annotations:
              summary: More than 10% of the subject jobs on stored images fail.
              runbook: docs/operations/runbook.md#shapecrawljobsfailing

  - name: nobody reports lag
    interval: 1m
    input_series:
      - {series: 'shapecrawl_lag_records{stage="parser", topic="pages.raw"}', values: 0+0x14 stale}
    alert_rule_test:
      - {alertname: ShapecrawlLagUnknown, eval_time: 20m, exp_alerts: []}
      - alertname: ShapecrawlLagUnknown
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No service reports lag, so a stalled stage would go unnoticed.
              runbook: docs/operations/runbook.md#shapecrawllagunknown

  - name: a service that stays down counts; a restart and another program do not
    interval: 1m
    input_series:
      - {series: 'up{job="prod-shapecrawl-parser", instance="a:9100"}', values: 1 1 0+0x10}
      - {series: 'up{job="prod-shapecrawl-shaper", instance="b:9100"}', values: 1+0x6 0 0 1+0x3}
      - {series: 'up{job="node", instance="c:9100"}', values: 0+0x12}
    alert_rule_test:
      - {alertname: ShapecrawlServiceDown, eval_time: 5m, exp_alerts: []}
      - alertname: ShapecrawlServiceDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: prod-shapecrawl-parser, instance: "a:9100"}
            exp_annotations:
              summary: prod-shapecrawl-parser at a:9100 does not answer.
              runbook: docs/operations/runbook.md#shapecrawlservicedown

  - name: outages and store errors count when they last, and not for a failover
    interval: 1m
    input_series:
      - {series: 'shapecrawl_outages_total{stage="indexer"}', values: &blip-then-lasting 0 0 9+0x17 9+12x10}
      - {series: 'shapecrawl_store_errors_total{reason="unavailable"}', values: *blip-then-lasting}
      - {series: 'shapecrawl_store_errors_total{reason="denied"}', values: 0+0x30}
    alert_rule_test:
      - {alertname: ShapecrawlOutage, eval_time: 3m, exp_alerts: []}
      - {alertname: ShapecrawlOutage, eval_time: 8m, exp_alerts: []}
      - {alertname: ShapecrawlStoreErrors, eval_time: 3m, exp_alerts: []}
      - {alertname: ShapecrawlStoreErrors, eval_time: 8m, exp_alerts: []}
      - alertname: ShapecrawlOutage
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Services keep waiting for Kafka, the store or a disk.
              runbook: docs/operations/runbook.md#shapecrawloutage
      - alertname: ShapecrawlStoreErrors
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: critical, reason: unavailable}
            exp_annotations:
              summary: Calls to the store keep failing as unavailable.
              runbook: docs/operations/runbook.md#shapecrawlstoreerrors

  # 10 MB a minute is 43 GB in three days.
  - name: a growing store counts when its room will not last
    interval: 1m
    input_series:
      - {series: 'shapecrawl_store_bytes{namespace="tight"}', values: 0+10000000x90}
      - {series: 'shapecrawl_store_free_bytes{namespace="tight"}', values: 30000000000+0x90}
      - {series: 'shapecrawl_store_bytes{namespace="roomy"}', values: 0+10000000x90}
      - {series: 'shapecrawl_store_free_bytes{namespace="roomy"}', values: 60000000000+0x90}
      - {series: 'shapecrawl_store_bytes{namespace="untold-slow"}', values: 0+10000000x90}
      - {series: 'shapecrawl_store_bytes{namespace="untold-fast"}', values: 0+30000000x90}
    alert_rule_test:
      - {alertname: ShapecrawlStoreGrowing, eval_time: 30m, exp_alerts: []}
      - alertname: ShapecrawlStoreGrowing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: tight}
            exp_annotations: &store-growing
              summary: At its present growth the store runs out of room within three days.
              runbook: docs/operations/runbook.md#shapecrawlstoregrowing
          - exp_labels: {severity: warning, namespace: untold-fast}
            exp_annotations: *store-growing

  - name: one dead letter counts for half an hour, and a restart does not count
    interval: 1m
    input_series:
      - {series: 'shapecrawl_dead_letters_total{stage="parser", reason="worker_lost"}', values: 0+0x9 1+0x40}
      - {series: 'shapecrawl_dead_letters_total{stage="shaper", reason="bad_record"}', values: 3+0x4 0+0x45}
    alert_rule_test:
      - {alertname: ShapecrawlDeadLetters, eval_time: 9m, exp_alerts: []}
      - alertname: ShapecrawlDeadLetters
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, stage: parser, reason: worker_lost}
            exp_annotations:
              summary: The parser stage gave up on records as worker_lost.
              runbook: docs/operations/runbook.md#shapecrawldeadletters
      - {alertname: ShapecrawlDeadLetters, eval_time: 45m, exp_alerts: []}

  - name: throttling counts as a share of requests, and not when it is a handful
    interval: 1m
    input_series:
      - {series: 'shapecrawl_fetches_total{namespace="often", reason="throttled"}', values: 0+10x30}
      - {series: 'shapecrawl_request_seconds_count{namespace="often"}', values: 0+100x30}
      - {series: 'shapecrawl_fetches_total{namespace="rarely", reason="throttled"}', values: 0+2x30}
      - {series: 'shapecrawl_fetches_total{namespace="rarely", reason="timeout"}', values: 0+50x30}
      - {series: 'shapecrawl_request_seconds_count{namespace="rarely"}', values: 0+100x30}
      - {series: 'shapecrawl_fetches_total{namespace="twice", reason="throttled"}', values: 0 2+0x29}
      - {series: 'shapecrawl_request_seconds_count{namespace="twice"}', values: 0 3+0x29}
    alert_rule_test:
      - {alertname: ShapecrawlThrottled, eval_time: 5m, exp_alerts: []}
      - alertname: ShapecrawlThrottled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: often}
            exp_annotations:
              summary: Sites answer more than 5% of requests with 429 or 503.
              runbook: docs/operations/runbook.md#shapecrawlthrottled

  - name: freshness counts when it is low and has fallen, with each indexer weighed by its copies
    interval: 1m
    input_series:
      - {series: 'shapecrawl_freshness_ratio{crawl="falling"}', values: 0.9+0x239 0.6+0x80}
      - {series: 'shapecrawl_urls{crawl="falling", state="fetched"}', values: 100+0x320}
      - {series: 'shapecrawl_freshness_ratio{crawl="always-low"}', values: 0.5+0x320}
      - {series: 'shapecrawl_urls{crawl="always-low", state="fetched"}', values: 100+0x320}
      - {series: 'shapecrawl_freshness_ratio{crawl="high", instance="a"}', values: 1+0x320}
      - {series: 'shapecrawl_urls{crawl="high", instance="a", state="fetched"}', values: 85+0x320}
      - {series: 'shapecrawl_freshness_ratio{crawl="high", instance="b"}', values: 1+0x239 0+0x80}
      - {series: 'shapecrawl_urls{crawl="high", instance="b", state="fetched"}', values: 15+0x320}
    alert_rule_test:
      - {alertname: ShapecrawlFreshnessFalling, eval_time: 270m, exp_alerts: []}
      - alertname: ShapecrawlFreshnessFalling
        eval_time: 310m
        exp_alerts:
          - exp_labels: {severity: warning, crawl: falling}
            exp_annotations:
              summary: The copies of the crawl falling are going stale faster than they are revisited.
              runbook: docs/operations/runbook.md#shapecrawlfreshnessfalling

  - name: a loss is told for an hour, also one that was counted before the first scrape
    interval: 1m
    input_series:
      - {series: 'shapecrawl_lost_records_total{stage="parser", topic="pages.raw"}', values: 0+0x69 9+0x90}
      - {series: 'shapecrawl_lost_records_total{stage="fetcher", topic="urls.todo"}', values: _x70 4+0x90}
    alert_rule_test:
      - {alertname: ShapecrawlRecordsLost, eval_time: 65m, exp_alerts: []}
      - alertname: ShapecrawlRecordsLost
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: critical, stage: parser, topic: pages.raw}
            exp_annotations:
              summary: Kafka deleted records of pages.raw before the parser stage read them.
              runbook: docs/operations/runbook.md#shapecrawlrecordslost
          - exp_labels: {severity: critical, stage: fetcher, topic: urls.todo}
            exp_annotations:
              summary: Kafka deleted records of urls.todo before the fetcher stage read them.
              runbook: docs/operations/runbook.md#shapecrawlrecordslost
      - {alertname: ShapecrawlRecordsLost, eval_time: 140m, exp_alerts: []}

  - name: a bad hour is not told, but six are; a denial is told while it is new
    interval: 1m
    input_series:
      - {series: 'shapecrawl_troubled_hosts{namespace="a", trouble="ailing"}', values: 1+0x60 0+0x400}
      - {series: 'shapecrawl_troubled_hosts{namespace="b", trouble="ailing"}', values: 2+0x460}
      - {series: 'shapecrawl_troubled_hosts{namespace="a", trouble="denied"}', values: 0+0x20 1+0x440}
      - {series: 'shapecrawl_troubled_hosts{namespace="b", trouble="denied"}', values: 0+0x460}
    alert_rule_test:
      - {alertname: ShapecrawlHostsAiling, eval_time: 50m, exp_alerts: []}
      - alertname: ShapecrawlHostsAiling
        eval_time: 370m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: b}
            exp_annotations:
              summary: Hosts have been ailing for six hours, and their images leave if they do not recover.
              runbook: docs/operations/runbook.md#shapecrawlhostsailing
      - {alertname: ShapecrawlHostsDenied, eval_time: 20m, exp_alerts: []}
      - alertname: ShapecrawlHostsDenied
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: More hosts deny the crawler than six hours ago.
              runbook: docs/operations/runbook.md#shapecrawlhostsdenied
      - {alertname: ShapecrawlHostsDenied, eval_time: 400m, exp_alerts: []}

  - name: renders that fail are told when they are most
    interval: 1m
    input_series:
      - {series: 'shapecrawl_renders_total{namespace="a", outcome="incomplete"}', values: 0+2x60}
      - {series: 'shapecrawl_renders_total{namespace="a", outcome="rendered"}', values: 0+1x60}
      - {series: 'shapecrawl_renders_total{namespace="b", outcome="incomplete"}', values: 0+2x60}
      - {series: 'shapecrawl_renders_total{namespace="b", outcome="rendered"}', values: 0+9x60}
    alert_rule_test:
      - {alertname: ShapecrawlRendersFailing, eval_time: 8m, exp_alerts: []}
      - alertname: ShapecrawlRendersFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: Most pages are not rendered in full.
              runbook: docs/operations/runbook.md#shapecrawlrendersfailing

  - name: news that waits for a watcher is told, and a short wait is not
    interval: 1m
    input_series:
      - {series: 'shapecrawl_watch_delay_seconds{namespace="a"}', values: 0+60x60}
      - {series: 'shapecrawl_watch_delay_seconds{namespace="b"}', values: 30+0x60}
    alert_rule_test:
      - {alertname: ShapecrawlWatchesLate, eval_time: 15m, exp_alerts: []}
      - alertname: ShapecrawlWatchesLate
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, stage: watcher, namespace: a}
            exp_annotations:
              summary: New images have waited over ten minutes to be held against the watches.
              runbook: docs/operations/runbook.md#shapecrawlwatcheslate

  - name: a search replica that has stopped catching up is told, and one that builds is not
    interval: 1m
    input_series:
      - {series: 'shapecrawl_search_caught_up_timestamp_seconds{instance="stuck"}', values: 60+0x60}
      - {series: 'shapecrawl_search_caught_up_timestamp_seconds{instance="current"}', values: 0+60x60}
      - {series: 'shapecrawl_search_caught_up_timestamp_seconds{instance="building"}', values: 0+0x60}
    alert_rule_test:
      - {alertname: ShapecrawlSearchBehind, eval_time: 15m, exp_alerts: []}
      - alertname: ShapecrawlSearchBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: stuck}
            exp_annotations:
              summary: A search replica has not caught up for over ten minutes.
              runbook: docs/operations/runbook.md#shapecrawlsearchbehind

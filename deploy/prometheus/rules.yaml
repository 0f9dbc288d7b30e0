# Each alert has an entry in docs/operations/runbook.md and tests in rules.test.yaml.
# `namespace` keeps several installations apart, and may be absent.
groups:
  - name: shapecrawl
    rules:
      # Every service reports every stage's lag.
      - record: stage:shapecrawl_lag_records:sum
        expr: sum by (namespace, stage) (max by (namespace, stage, topic) (shapecrawl_lag_records))

      - record: crawl:shapecrawl_harvest:ratio
        expr: |
          sum by (namespace, crawl) (shapecrawl_harvest_matching_pages)
          / (sum by (namespace, crawl) (shapecrawl_harvest_judged_pages) > 0)

      # Each indexer counts by the copies that it holds.
      - record: crawl:shapecrawl_freshness:ratio
        expr: |
          sum by (namespace, crawl) (shapecrawl_freshness_ratio * ignoring (state) shapecrawl_urls{state="fetched"})
          / (sum by (namespace, crawl) (shapecrawl_urls{state="fetched"}) > 0)

      # A fetcher hands back the tasks of a paused crawl or a slow host within seconds, which is progress.
      # No crawl waits for the embedder, and the indexers bound its jobs, so ShapecrawlJobsStalled alone watches it.
      - alert: ShapecrawlStageStalled
        expr: |
          stage:shapecrawl_lag_records:sum{stage!="embedder"} > 0
          unless sum by (namespace, stage) (rate(shapecrawl_records_in_total[5m])) > 0
          unless max by (namespace, stage) (max_over_time(shapecrawl_bandwidth_waiting_transfers[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Records wait for the {{ $labels.stage }} stage, and it finishes none.
          runbook: docs/operations/runbook.md#shapecrawlstagestalled

      # `for` is longer than the offset, so that the one step at a crawl's start does not count.
      - alert: ShapecrawlLagGrowing
        expr: stage:shapecrawl_lag_records:sum{stage!="embedder"} - stage:shapecrawl_lag_records:sum offset 15m > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The lag of the {{ $labels.stage }} stage has been growing for half an hour.
          runbook: docs/operations/runbook.md#shapecrawllaggrowing

      - alert: ShapecrawlLagUnknown
        expr: absent(shapecrawl_lag_records)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No service reports lag, so a stalled stage would go unnoticed.
          runbook: docs/operations/runbook.md#shapecrawllagunknown

      # By worker and not by kind, since one kind may wait for days behind another. `for` allows for a new
      # node, its image and the models' download.
      - alert: ShapecrawlJobsStalled
        expr: |
          sum by (namespace) (shapecrawl_image_jobs{kind=~"embedding|subject", state!="failed"}) > 0
          unless sum by (namespace) (rate(shapecrawl_finished_jobs_total{kind=~"embedding|subject"}[10m])) > 0
        for: 30m
        labels: {severity: warning, stage: embedder}
        annotations:
          summary: Jobs on stored images wait for the embedder, and it finishes none.
          runbook: docs/operations/runbook.md#shapecrawljobsstalled

      - alert: ShapecrawlJobsStalled
        expr: |
          sum by (namespace) (shapecrawl_image_jobs{kind=~"outlines|detectors", state!="failed"}) > 0
          unless sum by (namespace) (rate(shapecrawl_finished_jobs_total{kind=~"outlines|detectors"}[10m])) > 0
        for: 30m
        labels: {severity: warning, stage: shaper}
        annotations:
          summary: Jobs on stored images wait for the shaper, and it finishes none.
          runbook: docs/operations/runbook.md#shapecrawljobsstalled

      - alert: ShapecrawlJobsFailing
        expr: |
          (sum by (namespace, kind) (increase(shapecrawl_finished_jobs_total{outcome="failed"}[30m])) >= 10)
          / sum by (namespace, kind) (increase(shapecrawl_finished_jobs_total[30m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 10% of the {{ $labels.kind }} jobs on stored images fail.
          runbook: docs/operations/runbook.md#shapecrawljobsfailing

      - alert: ShapecrawlWatchesLate
        expr: max by (namespace) (shapecrawl_watch_delay_seconds) > 600
        for: 10m
        labels: {severity: warning, stage: watcher}
        annotations:
          summary: New images have waited over ten minutes to be held against the watches.
          runbook: docs/operations/runbook.md#shapecrawlwatcheslate

      - alert: ShapecrawlSearchBehind
        expr: time() - (shapecrawl_search_caught_up_timestamp_seconds > 0) > 600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A search replica has not caught up for over ten minutes.
          runbook: docs/operations/runbook.md#shapecrawlsearchbehind

      - alert: ShapecrawlServiceDown
        expr: up{job=~".*shapecrawl.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer."
          runbook: docs/operations/runbook.md#shapecrawlservicedown

      - alert: ShapecrawlOutage
        expr: sum by (namespace) (rate(shapecrawl_outages_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Services keep waiting for Kafka, the store or a disk.
          runbook: docs/operations/runbook.md#shapecrawloutage

      - alert: ShapecrawlStoreErrors
        expr: sum by (namespace, reason) (rate(shapecrawl_store_errors_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Calls to the store keep failing as {{ $labels.reason }}.
          runbook: docs/operations/runbook.md#shapecrawlstoreerrors

      # Where the server does not tell its free space, 100 GB stands in.
      - alert: ShapecrawlStoreGrowing
        expr: |
          deriv(max by (namespace) (shapecrawl_store_bytes)[6h:5m]) * 3 * 86400
          > (min by (namespace) (shapecrawl_store_free_bytes) or 100e9 * group by (namespace) (shapecrawl_store_bytes))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At its present growth the store runs out of room within three days.
          runbook: docs/operations/runbook.md#shapecrawlstoregrowing

      - alert: ShapecrawlDeadLetters
        expr: sum by (namespace, stage, reason) (increase(shapecrawl_dead_letters_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} stage gave up on records as {{ $labels.reason }}.
          runbook: docs/operations/runbook.md#shapecrawldeadletters

      # A loss is mostly found as a process starts, before its first scrape, where `increase` sees nothing.
      # The embedder's jobs are handed out again, and it may well have been off for longer than the retention.
      - alert: ShapecrawlRecordsLost
        expr: |
          sum by (namespace, stage, topic) (
            increase(shapecrawl_lost_records_total{stage!="embedder"}[1h]) > 0
            or (shapecrawl_lost_records_total{stage!="embedder"} > 0 unless shapecrawl_lost_records_total offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted records of {{ $labels.topic }} before the {{ $labels.stage }} stage read them.
          runbook: docs/operations/runbook.md#shapecrawlrecordslost

      - alert: ShapecrawlRendersFailing
        expr: |
          sum by (namespace) (increase(shapecrawl_renders_total{outcome="incomplete"}[30m])) >= 10
          and sum by (namespace) (increase(shapecrawl_renders_total{outcome="incomplete"}[30m]))
            > sum by (namespace) (increase(shapecrawl_renders_total{outcome="rendered"}[30m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most pages are not rendered in full.
          runbook: docs/operations/runbook.md#shapecrawlrendersfailing

      - alert: ShapecrawlHostsAiling
        expr: sum by (namespace) (shapecrawl_troubled_hosts{trouble="ailing"}) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Hosts have been ailing for six hours, and their images leave if they do not recover.
          runbook: docs/operations/runbook.md#shapecrawlhostsailing

      # A denied host stays so until someone acts, so only a rise is news.
      - alert: ShapecrawlHostsDenied
        expr: |
          sum by (namespace) (shapecrawl_troubled_hosts{trouble="denied"})
          > (sum by (namespace) (shapecrawl_troubled_hosts{trouble="denied"} offset 6h)
            or 0 * group by (namespace) (shapecrawl_troubled_hosts))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More hosts deny the crawler than six hours ago.
          runbook: docs/operations/runbook.md#shapecrawlhostsdenied

      - alert: ShapecrawlThrottled
        expr: |
          (sum by (namespace) (increase(shapecrawl_fetches_total{reason="throttled"}[30m])) >= 5)
          / sum by (namespace) (increase(shapecrawl_request_seconds_count[30m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Sites answer more than 5% of requests with 429 or 503.
          runbook: docs/operations/runbook.md#shapecrawlthrottled

      - alert: ShapecrawlFreshnessFalling
        expr: |
          (crawl:shapecrawl_freshness:ratio < 0.8)
          < avg_over_time(crawl:shapecrawl_freshness:ratio[1d]) - 0.05
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The copies of the crawl {{ $labels.crawl }} are going stale faster than they are revisited.
          runbook: docs/operations/runbook.md#shapecrawlfreshnessfalling

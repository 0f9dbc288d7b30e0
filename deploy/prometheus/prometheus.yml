# For docker-compose.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: shapecrawl
    # A service's name resolves to all its containers, so `--scale` needs no change here.
    # One that does not run, as the embedder need not, has no targets.
    dns_sd_configs:
      - names: [fetcher, parser, shaper, indexer, search, embedder, renderer, watcher]
        type: A
        port: 9100
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: job
        replacement: shapecrawl-$1

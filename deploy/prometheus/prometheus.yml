global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: streamnb
    # One target for each container of these Compose services. Never scrape through a load
    # balancer: each worker has counters of its own.
    dns_sd_configs:
      - names: [worker, extra-worker]
        type: A
        port: 9464
        refresh_interval: 15s

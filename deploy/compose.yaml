# Redis, workers, Prometheus and Grafana on one host. Copy example.env to .env first.

x-worker: &worker
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    STREAMNB_REDIS: redis://redis:6379
    STREAMNB_REDIS_PASSWORD: ${REDIS_PASSWORD:?set it in .env}
    STREAMNB_NAMESPACE: ${STREAMNB_NAMESPACE:-streamnb}
    STREAMNB_CONFIG: /etc/streamnb/config.toml
    STREAMNB_HTTP_MODERATORS: ${STREAMNB_HTTP_MODERATORS:-}
    STREAMNB_HTTP_APPLICATIONS: ${STREAMNB_HTTP_APPLICATIONS:-}
  volumes:
    # The folder, because a mounted file stays behind when an editor replaces it.
    - ./config:/etc/streamnb:ro
    - /var/cache/streamnb
    - /tmp # on disk, since `train` spools its files here
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis:
      condition: service_healthy
  stop_grace_period: 30s
  restart: unless-stopped

services:
  redis:
    image: redis:8.8-alpine
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory
      - ${REDIS_MAXMEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 5m
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    stop_grace_period: 1m
    restart: unless-stopped

  # Replicas cannot share a host port, so one worker has it and the others stand apart.
  worker:
    <<: *worker
    ports: ["127.0.0.1:9464:9464"]

  extra-worker:
    <<: *worker
    deploy:
      replicas: ${EXTRA_WORKERS:-1}

  prometheus:
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=32d # the rules look back 30 days
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamnb.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  redis:
  prometheus:
  grafana:

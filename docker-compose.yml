# Kafka, MongoDB, the services, Prometheus and Grafana on one machine:
#
#   echo "SHAPECRAWL_TOKEN=$(openssl rand -hex 16)" >> .env
#   docker compose up --build --detach --wait
#   docker compose run --rm shapecrawl crawl https://example.org/
#
# The pages are at http://127.0.0.1:8000/, and ask for that token.
# The dashboards are at http://127.0.0.1:3000/, and the alerts at http://127.0.0.1:9090/alerts.
# docker-compose.models.yml adds the embedder, and docker-compose.render.yml the renderer.
#
# For a shapecrawl that is installed on the host:
#
#   export SHAPECRAWL_KAFKA=127.0.0.1:9092 SHAPECRAWL_MONGO=mongodb://127.0.0.1:27017
#   export SHAPECRAWL_SEARCH_URL=http://127.0.0.1:8000 SHAPECRAWL_TOKEN=the-token-in-.env
#
# No server asks for a password, so their ports are published on loopback only.
name: shapecrawl

x-settings: &settings
  SHAPECRAWL_KAFKA: kafka:19092
  SHAPECRAWL_MONGO: mongodb://mongo:27017
  SHAPECRAWL_CONTACT: ${SHAPECRAWL_CONTACT:-}
  SHAPECRAWL_ALLOW_NETS: ${SHAPECRAWL_ALLOW_NETS:-}
  # No embedder runs without docker-compose.models.yml, so the indexer must hand out no jobs for one.
  SHAPECRAWL_MODELS: "off"
  SHAPECRAWL_EMBEDDING_MODEL: ${SHAPECRAWL_EMBEDDING_MODEL:-}

# For those who read or write the images' files. See docs/operations/s3.md.
x-s3: &s3
  SHAPECRAWL_ORIGINALS: ${SHAPECRAWL_ORIGINALS:-}
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:-}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:-}
  AWS_SESSION_TOKEN: ${AWS_SESSION_TOKEN:-}
  AWS_REGION: ${AWS_REGION:-}
  AWS_ENDPOINT_URL: ${AWS_ENDPOINT_URL:-}

x-client: &client
  # One image for all, which the indexer's entry builds. No registry has it.
  image: shapecrawl:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  depends_on:
    kafka: {condition: service_healthy}
    mongo: {condition: service_healthy}

x-service: &service
  <<: *client
  restart: unless-stopped
  # Time to finish the transfers and jobs in hand.
  stop_grace_period: 45s
  environment: &service-settings
    <<: *settings
    SHAPECRAWL_METRICS_HOST: 0.0.0.0
    SHAPECRAWL_METRICS_PORT: "9100"
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import http.client, os, sys;
        probe = http.client.HTTPConnection('127.0.0.1', int(os.environ['SHAPECRAWL_METRICS_PORT']));
        probe.request('GET', '/readyz');
        sys.exit(probe.getresponse().status != 200)
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s

  mongo:
    # MongoDB 8.0 does not start on Linux 6.19 to 7.0.13. There, put MONGO_IMAGE=mongo:7.0 in .env.
    image: ${MONGO_IMAGE:-mongo:8.0}
    restart: unless-stopped
    command: [--quiet]
    ports: ["127.0.0.1:27017:27017"]
    volumes: ["mongo:/data/db"]
    healthcheck:
      test: [CMD, mongosh, --quiet, --eval, "db.adminCommand('ping')"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  fetcher:
    <<: *service
    command: [run, fetcher]

  parser:
    <<: *service
    command: [run, parser]

  shaper:
    <<: *service
    command: [run, shaper]

  indexer:
    <<: *service
    build: .
    command: [run, indexer]
    environment:
      <<: [*service-settings, *s3]

  watcher:
    <<: *service
    command: [run, watcher]

  # In its container it listens on every address, so it does not start without a token.
  search:
    <<: *service
    command: [run, search]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    environment:
      <<: [*service-settings, *s3]
      SHAPECRAWL_SERVE_HOST: 0.0.0.0
      SHAPECRAWL_TOKEN: ${SHAPECRAWL_TOKEN:-}
      SHAPECRAWL_READ_TOKEN: ${SHAPECRAWL_READ_TOKEN:-}
      SHAPECRAWL_LEAST_DELAY: ${SHAPECRAWL_LEAST_DELAY:-}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    cap_drop: [ALL]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  # Everyone may look and nobody can log in, so there is no default password and nothing to keep.
  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    cap_drop: [ALL]
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana:/etc/grafana/dashboards:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pipeline-health.json

  # The command. `up` leaves it out; `run` starts it, and it can read files in this folder.
  shapecrawl:
    <<: *client
    profiles: [command]
    environment:
      <<: [*settings, *s3]
      SHAPECRAWL_SEARCH_URL: http://search:8000
      SHAPECRAWL_TOKEN: ${SHAPECRAWL_TOKEN:-}
    working_dir: /files
    volumes: [".:/files:ro", "data:/data"]

volumes:
  kafka:
  mongo:
  data:
  prometheus:

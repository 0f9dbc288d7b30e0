# Values for a Strimzi Kafka named `kafka` in the release's namespace, whose listener on port 9093 has TLS and
# SCRAM-SHA-512. docs/operations/kubernetes.md has the steps.
kafka:
  brokers: kafka-kafka-bootstrap.crawl.svc:9093
  security: sasl_ssl
  mechanism: scram-sha-512
  user: shapecrawl
  # Strimzi writes both: one is named for the KafkaUser, the other for the Kafka.
  password: {secret: shapecrawl, key: password}
  ca: {secret: kafka-cluster-ca-cert, key: ca.crt}

mongo:
  uri: {secret: shapecrawl-mongo, key: uri}
  ca: {secret: shapecrawl-mongo, key: ca.crt}

search:
  token: {secret: shapecrawl-api, key: token}

# The topics are KafkaTopic resources.
setup:
  createTopics: false

networkPolicy:
  enabled: true
  servers:
    - to:
        - podSelector: {matchLabels: {strimzi.io/cluster: kafka}}
      ports: [{port: 9093}]
    # Narrow this to your MongoDB with a `to`.
    - ports: [{port: 27017}]

apiVersion: v2
name: shapecrawl
description: A web crawler that finds images by the shapes in them. Kafka and MongoDB are your own.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

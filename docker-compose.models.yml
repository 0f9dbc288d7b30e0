# Adds the embedder to docker-compose.yml, and turns the models on in every service:
#
#   echo COMPOSE_FILE=docker-compose.yml:docker-compose.models.yml >> .env
#   docker compose up --build --detach --wait
#
# docs/operations/compose.md says how to use a GPU, and how to build a smaller image without one.

x-models-on: &models-on
  environment: &models-settings
    SHAPECRAWL_MODELS: "on"

# These load models. The others only need to know that they are on.
x-loads-models: &loads-models
  image: shapecrawl:local-models
  volumes: ["models:/cache"]
  environment:
    <<: *models-settings
    HF_HOME: /cache
    # With no value here, these are set only if your shell or .env sets them.
    HF_ENDPOINT:
    HF_TOKEN:

services:
  embedder:
    <<: *loads-models
    extends: {file: docker-compose.yml, service: parser}
    build:
      context: .
      args:
        EXTRAS: parquet,warc,models
        TORCH_INDEX: ${TORCH_INDEX:-}
    command: [run, embedder]
    # The first start downloads the models.
    healthcheck: {start_period: 1h}

  search:
    <<: *loads-models
    healthcheck: {start_period: 1h}

  shapecrawl: *loads-models
  shaper: *models-on
  indexer: *models-on

volumes:
  models:

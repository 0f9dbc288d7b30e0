# Adds the renderer to docker-compose.yml, for crawls with --render:
#
#   echo COMPOSE_FILE=docker-compose.yml:docker-compose.render.yml >> .env
#   docker compose up --build --detach --wait

services:
  renderer:
    extends: {file: docker-compose.yml, service: parser}
    image: shapecrawl:local-render
    build: {context: ., target: renderer}
    command: [run, renderer]

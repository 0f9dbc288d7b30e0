# Gives the fetchers, and no other container, the file of logins that SHAPECRAWL_CREDENTIALS names:
#
#   echo COMPOSE_FILE=docker-compose.yml:docker-compose.logins.yml >> .env
#   echo SHAPECRAWL_CREDENTIALS=$HOME/.shapecrawl/credentials.txt >> .env
#   docker compose up --detach --wait
#
# docs/guides/logins.md describes the file.

services:
  fetcher:
    environment:
      SHAPECRAWL_CREDENTIALS: /run/secrets/credentials
    secrets: [credentials]

secrets:
  credentials:
    file: ${SHAPECRAWL_CREDENTIALS:?name the file of logins}

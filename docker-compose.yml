# docker compose up -d                      on a CPU, with SQLite
# docker compose up -d chinwag-gpu          on an NVIDIA GPU instead
# docker compose --profile postgres up -d   with PostgreSQL; see docs/deploying.md

name: chinwag

x-bot: &bot
  env_file: .env
  environment:  # a .env made for running outside Docker must not move these off their volumes
    CHINWAG_HOME: /data
    CHINWAG_KEY_FILE: /key/key
  volumes:
    - data:/data
    - key:/key
  depends_on:
    postgres:
      condition: service_healthy
      required: false
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates

services:
  chinwag:
    <<: *bot
    build: .

  chinwag-gpu:
    <<: *bot
    profiles: [gpu]
    build:
      context: .
      args:
        DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  postgres:
    profiles: [postgres]
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: chinwag
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=chinwag]
      interval: 5s
      retries: 12
    restart: unless-stopped
    logging:
      driver: local

volumes:
  data:
  key:
  postgres:

# Two processes on PostgreSQL and Redis, for a proxy on the host. Beside this file, write a .env with
# THREADMEND_SECRET_KEY and POSTGRES_PASSWORD (each from `openssl rand -hex 32`) and any other settings.
name: threadmend

services:
  web:
    build: { context: ../.., dockerfile: docs/deploy/Dockerfile }
    deploy: { replicas: 2 }
    ports: ["127.0.0.1:8000-8001:8000"]
    env_file: .env
    environment:
      DATABASE_URL: postgres://threadmend:${POSTGRES_PASSWORD:?}@postgres/threadmend
      REDIS_URL: redis://redis
    volumes: [data:/data]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }
    restart: unless-stopped
    stop_grace_period: 30s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: threadmend
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=threadmend]
      interval: 3s
      retries: 20
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  data:
  postgres:

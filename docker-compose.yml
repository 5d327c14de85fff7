# Put POSTGRES_PASSWORD in a .env file beside this one. See docs/running.md.
name: alloyloop

x-alloyloop: &alloyloop
  build: .
  init: true
  environment:
    ALLOYLOOP_DATABASE_URL: postgresql://alloyloop@postgres/alloyloop
    ALLOYLOOP_PUBLIC_URL: ${ALLOYLOOP_PUBLIC_URL:-http://127.0.0.1:8000}
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  volumes:
    - data:/data

x-once-migrated: &once-migrated
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: alloyloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, alloyloop]
      interval: 5s
      retries: 12

  migrate:
    <<: *alloyloop
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: [*alloyloop, *once-migrated]
    command: [serve, --no-worker, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 30s
      start_period: 30s

  worker:
    <<: [*alloyloop, *once-migrated]
    command: [worker]
    healthcheck:
      test: [CMD, alloyloop, worker, --check]
      interval: 60s
      start_period: 30s

volumes:
  data:
  postgres:

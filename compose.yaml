# Replicas behind a proxy, with models in PostgreSQL and long fits on Dask workers:
#   SEPARATRIX_API_KEYS=... POSTGRES_PASSWORD=... docker compose up --build

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-separatrix: &separatrix
  <<: *hardened
  build: .
  tmpfs: [/tmp, "/data:uid=10001"]

services:
  proxy:
    <<: *hardened
    image: nginx:1.28.0-alpine
    user: nginx
    tmpfs: [/tmp]
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports: ["127.0.0.1:8000:8000"]
    networks: [front]
    depends_on:
      api: { condition: service_healthy }

  api:
    <<: *separatrix
    deploy: { replicas: 2 }
    stop_grace_period: 15s
    environment:
      SEPARATRIX_API_KEYS: ${SEPARATRIX_API_KEYS:?Set it to one or more keys, separated by commas}
      SEPARATRIX_DATABASE_URL: postgresql://separatrix@database/separatrix
      SEPARATRIX_DASK_SCHEDULER: tcp://scheduler:8786
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a password for the database}
    networks: [front, back]
    depends_on:
      database: { condition: service_healthy }
      scheduler: { condition: service_started }

  scheduler:
    <<: *separatrix
    command: [dask, scheduler, --no-dashboard]
    healthcheck: { disable: true }
    networks: [back]

  worker:
    <<: *separatrix
    deploy: { replicas: 2 }
    # With no --nthreads, a worker has all of its container's cores and memory.
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    healthcheck: { disable: true }
    networks: [back]
    depends_on: [scheduler]

  database:
    image: postgres:17.6-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: separatrix
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a password for the database}
    volumes: ["models:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, separatrix]
      interval: 2s
      retries: 30
    networks: [back]

networks:
  front:
  # Dask runs whatever it is sent, so nothing outside may reach it.
  back: { internal: true }

volumes:
  models:

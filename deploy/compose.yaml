# Two replicas behind nginx, on loopback. docs/deployment.md explains it.
name: kordon

x-replica: &replica
  build: ..
  environment:
    DATABASE_PASSWORD: ${DATABASE_PASSWORD:?choose a password of letters and digits}
  volumes:
    - state:/var/lib/kordon
    - ./kordon.toml:/var/lib/kordon/kordon.toml:ro
  depends_on:
    database:
      condition: service_healthy
  healthcheck:
    test: [CMD, curl, -fs, "http://127.0.0.1:9465/readyz"]
    interval: 5s
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

services:
  kordon-1: *replica
  kordon-2: *replica

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: kordon
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?choose a password of letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kordon]
      interval: 2s
      retries: 30
    restart: unless-stopped

  balancer:
    image: nginx:stable
    ports:
      - 127.0.0.1:7465:7465
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      kordon-1:
        condition: service_healthy
      kordon-2:
        condition: service_healthy
    restart: unless-stopped

volumes:
  state:
  database:

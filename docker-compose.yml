# Temporal on PostgreSQL, its UI, and driftwarden's worker and console. See docs/how-to/deploy.md.
name: driftwarden

x-database: &database
  DB: postgres12
  DB_PORT: '5432'
  POSTGRES_SEEDS: postgres
  POSTGRES_USER: temporal
  POSTGRES_PWD: ${POSTGRES_PASSWORD:-temporal}

x-set-up: &set-up
  image: temporalio/admin-tools:1.31.0
  entrypoint: [/bin/sh]
  restart: on-failure:5
  volumes: ['./temporal-config:/temporal-config:ro']

x-driftwarden: &driftwarden
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  volumes:
    - ${DRIFTWARDEN_CONFIG_FOLDER:-.}:/config
    - store:/config/.driftwarden

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./temporal-config/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # Over TCP: while it initialises, the server answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 3s
      retries: 40

  temporal-schema:
    <<: *set-up
    command: [/temporal-config/schema.sh]
    environment: *database
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      <<: *database
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /temporal-config/dynamic.yaml
    volumes: ['./temporal-config:/temporal-config:ro']
    ports: ['127.0.0.1:7233:7233']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 3s
      retries: 60
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *set-up
    command: [/temporal-config/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ['127.0.0.1:8080:8080']
    depends_on:
      temporal: { condition: service_healthy }

  worker:
    <<: *driftwarden
    # A plan that is interrupted has ten minutes to release its state lock.
    stop_grace_period: 11m
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    env_file:
      - { path: '${DRIFTWARDEN_CONFIG_FOLDER:-.}/worker.env', required: false }
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }

  console:
    <<: *driftwarden
    # Without sign-in, whoever reaches the console can approve. To publish a port it would have to listen to every
    # container on its network, the worker's plans included. So it listens on the host's own loopback.
    network_mode: host
    command: [driftwarden, console, --json, --host=127.0.0.1, --port=7470]
    environment:
      TEMPORAL_ADDRESS: 127.0.0.1:7233
      # Until it has sign-in, the name on a request that gives none.
      DRIFTWARDEN_ACTOR: ${DRIFTWARDEN_ACTOR:-docker-compose}
    env_file:
      - { path: '${DRIFTWARDEN_CONFIG_FOLDER:-.}/console.env', required: false }
    healthcheck:
      test:
        - CMD
        - node
        - -e
        - "fetch('http://127.0.0.1:7470/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"
    depends_on:
      worker: { condition: service_healthy }

volumes:
  postgres:
  store:

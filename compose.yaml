# Tellwell with a PostgreSQL of its own. docs/deployment.md says what goes in .env.
name: tellwell

services:
  tellwell:
    build: .
    env_file: .env
    # These win over .env, which may also serve a Tellwell that runs outside a container.
    environment:
      TELLWELL_DATABASE_URL: postgresql://tellwell@postgres/tellwell
      # Outside the URL, a password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      TELLWELL_STATE_DIR: /var/lib/tellwell
      TELLWELL_API_HOST: 0.0.0.0
      TELLWELL_API_PORT: "8080"
      TELLWELL_GATEWAY_HOST: 0.0.0.0
      TELLWELL_GATEWAY_PORT: "8082"
      TELLWELL_CONSOLE_HOST: 0.0.0.0
      TELLWELL_CONSOLE_PORT: "8501"
    # They speak plain HTTP, so they are open only to this machine.
    ports:
      - 127.0.0.1:${TELLWELL_API_PORT:-8080}:8080
      - 127.0.0.1:${TELLWELL_GATEWAY_PORT:-8082}:8082
      - 127.0.0.1:${TELLWELL_CONSOLE_PORT:-8501}:8501
    volumes:
      - state:/var/lib/tellwell
    depends_on:
      postgres:
        condition: service_healthy
    # Its health check and its user are the Dockerfile's.
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # Requests in flight have 35 s to finish and be recorded.
    stop_grace_period: 45s

  postgres:
    image: postgres:17-bookworm
    user: postgres
    environment:
      POSTGRES_USER: tellwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on the socket and then stops.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tellwell]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

volumes:
  database:
  state:

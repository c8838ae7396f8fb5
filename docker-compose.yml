# `the-loop init --compose` writes the .env that this file reads. See docs/deployment.md.

# Folders of the host. They are mounted at their own paths, so that a path means the same on both sides.
x-folders:
  - &config ${THE_LOOP_CONFIG_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &log ${THE_LOOP_LOG_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &poller ${THE_LOOP_POLLER_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &agents ${THE_LOOP_AGENTS_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &bin ${THE_LOOP_BIN_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &host ${THE_LOOP_HOST_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &tmux ${THE_LOOP_TMUX_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &work ${THE_LOOP_WORK_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &claude-status ${THE_LOOP_CLAUDE_STATUS_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &claude-transcripts ${THE_LOOP_CLAUDE_TRANSCRIPTS_FOLDER:?run the-loop init --compose, or make compose-init, first}
  - &codex-transcripts ${THE_LOOP_CODEX_TRANSCRIPTS_FOLDER:?run the-loop init --compose, or make compose-init, first}

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-environment: &environment
  HOME: ${THE_LOOP_HOME:?run the-loop init --compose, or make compose-init, first}
  THE_LOOP_CLI_CONFIG: ${THE_LOOP_CONFIG_FILE:?run the-loop init --compose, or make compose-init, first}
  THE_LOOP_REDIS_URL: redis://:${THE_LOOP_REDIS_PASSWORD:?run the-loop init --compose, or make compose-init, first}@redis:6379
  THE_LOOP_HEALTH_PORT: "9464"
  THE_LOOP_LOG_LEVEL: ${THE_LOOP_LOG_LEVEL:-info}

x-platforms: &platforms
  GH_TOKEN: ${GH_TOKEN:-}
  THE_LOOP_GH_APP_PRIVATE_KEY: ${THE_LOOP_GH_APP_PRIVATE_KEY:-}
  GITEA_TOKEN: ${GITEA_TOKEN:-}

x-service: &service
  <<: *confined
  image: ${COMPOSE_PROJECT_NAME:?run the-loop init --compose, or make compose-init, first}
  pull_policy: never
  user: ${THE_LOOP_USER:?run the-loop init --compose, or make compose-init, first}
  init: true
  mem_limit: 512m
  stop_grace_period: 30s
  environment: *environment
  volumes:
    - &read-config { type: bind, source: *config, target: *config, read_only: true }
  depends_on:
    redis: { condition: service_healthy }
  healthcheck:
    # Through bash's sockets: the image has no curl, and starting Node for each check would cost more than the service.
    test:
      - CMD
      - bash
      - -c
      - >-
        exec 3<>/dev/tcp/127.0.0.1/9464 && printf 'GET /health HTTP/1.0\r\n\r\n' >&3 &&
        answer=$$(tail -n 1 <&3) && echo "$$answer" && [[ $$answer == *'"status":"ok"'* ]]
    interval: 3s
    timeout: 15s
    retries: 3
    start_period: 90s

services:
  redis:
    <<: *confined
    image: redis:7-bookworm
    user: redis
    # A backup's one reading takes about three times the data.
    mem_limit: 1536m
    environment:
      REDISCLI_AUTH: ${THE_LOOP_REDIS_PASSWORD:?run the-loop init --compose, or make compose-init, first}
    # The password goes in on standard input, since every user of the host can read a container's arguments.
    # At maxmemory Redis refuses writes, well before the container's limit would kill it.
    command:
      - sh
      - -c
      - |
        for file in /data/appendonlydir/*.incr.aof; do
          [ "$$(tail -c 1 "$$file" 2>/dev/null | od -An -tx1)" = ' 00' ] || continue
          copy=/data/torn-$$(date +%s)-$${file##*/}
          cp "$$file" "$$copy" && sync "$$copy" && LC_ALL=C sed -i '$$ s/\x00*$$//' "$$file" &&
            echo "$$file ended in zeros, as after a power cut. They were removed, and $$copy is the file as it was"
        done
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        dir /data
        appendonly yes
        appendfsync always
        save ""
        maxmemory 400mb
        maxmemory-policy noeviction
        END
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -qx PONG"]
      interval: 2s
      timeout: 5s
      retries: 5
      start_period: 60s

  ingest:
    <<: *service
    # Builds the image that the other services share.
    build: .
    command: [node, dist/ingest.js]
    environment:
      <<: [*environment, *platforms]
      THE_LOOP_LISTEN_HOST: 0.0.0.0
      THE_LOOP_GH_WEBHOOK_SECRET: ${THE_LOOP_GH_WEBHOOK_SECRET:-}
      THE_LOOP_GITEA_WEBHOOK_SECRET: ${THE_LOOP_GITEA_WEBHOOK_SECRET:-}
    ports:
      - host_ip: ${THE_LOOP_WEBHOOK_HOST:-127.0.0.1}
        published: ${THE_LOOP_WEBHOOK_PORT:-8787}
        target: ${THE_LOOP_WEBHOOK_PORT:-8787}
    volumes:
      - *read-config
      # In place of the run folder, which holds the admin token on the host.
      - { type: bind, source: *poller, target: "${THE_LOOP_STATE_ROOT:-}/run" }

  dispatcher:
    <<: *service
    command: [node, dist/dispatcher.js]

  tmux-runner:
    <<: *service
    command: [node, dist/tmux-runner.js]
    environment:
      <<: [*environment, *platforms]
      THE_LOOP_HOST_MOUNTED: "1"
      CLAUDE_CONFIG_DIR: ${THE_LOOP_CLAUDE_CONFIG_DIR:-}
    volumes:
      - *read-config
      # The socket's folder and not the socket, so that a restarted server is found.
      - { type: bind, source: *tmux, target: *tmux, read_only: true }
      - { type: bind, source: *host, target: *host }
      - { type: bind, source: *agents, target: *agents }
      - { type: bind, source: *bin, target: *bin }
      - { type: bind, source: *work, target: *work }
      - { type: bind, source: *claude-status, target: *claude-status, read_only: true }
      - { type: bind, source: *claude-transcripts, target: *claude-transcripts, read_only: true }
      - { type: bind, source: *codex-transcripts, target: *codex-transcripts, read_only: true }

  notifier:
    <<: *service
    command: [node, dist/notifier.js]
    environment:
      <<: [*environment, *platforms]
      THE_LOOP_CHAT_WEBHOOK_URL: ${THE_LOOP_CHAT_WEBHOOK_URL:-}

  audit:
    <<: *service
    command: [node, dist/audit.js]
    volumes:
      - *read-config
      - { type: bind, source: *log, target: *log }

  admin:
    <<: *service
    command: [node, dist/admin.js]
    # A restore holds the backup and the present data at once.
    mem_limit: 2g
    environment:
      <<: *environment
      THE_LOOP_LISTEN_HOST: 0.0.0.0
      THE_LOOP_ADMIN_TOKEN: ${THE_LOOP_ADMIN_TOKEN:?run the-loop init --compose, or make compose-init, first}
    ports:
      - 127.0.0.1:${THE_LOOP_ADMIN_PORT:-4114}:${THE_LOOP_ADMIN_PORT:-4114}
    volumes:
      - *read-config
      - { type: bind, source: *log, target: *log, read_only: true }

volumes:
  redis:

# Adds the historian to a running EdgeX 4.0 stack without security:
#
#   docker compose up -d --build
#
# The files in res/compose adapt it to EdgeX 3.1 and to secure mode. See docs/deployment.md.
name: app-historian

services:
  app-historian:
    image: app-historian
    build: .
    pull_policy: never
    container_name: edgex-app-historian
    hostname: edgex-app-historian
    # Flags, not EDGEX_ variables, which EdgeX's wait script would take for its own in secure mode.
    command: ["-cp=keeper.http://edgex-core-keeper:59890", --registry]
    environment:
      EDGEX_SECURITY_SECRET_STORE: "false"
      SECRETSTORE_HOST: edgex-secret-store
      SERVICE_HOST: edgex-app-historian
      HISTORIAN_CATCHUP_URL: http://edgex-core-data:59880
      # Open like the rest of the stack: to its network, and to this machine.
      HISTORIAN_AUTH_MODE: none
    networks: [edgex-network]
    ports: ["127.0.0.1:59760:59760"]
    volumes: ["historian-data:/data"]
    user: "2002:2001"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: always
    stop_grace_period: 30s

networks:
  edgex-network:
    external: true
    name: ${EDGEX_PROJECT:-edgex}_edgex-network

volumes:
  historian-data:

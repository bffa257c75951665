# Goes after docker-compose.yml, for a secure stack that was started with stack/secure-*.yml.
services:
  app-historian:
    # Through sh, as the script's own first line asks for dumb-init.
    entrypoint: [/bin/sh, /edgex-init/ready_to_run_wait_install.sh, /app-historian]
    environment:
      # On EdgeX 4.0 it replaces a token that has expired.
      CLIENTS_SECURITY_SECRETSTORE_SETUP_HOST: edgex-security-secretstore-setup
      EDGEX_SECURITY_SECRET_STORE: "true"
      HISTORIAN_AUTH_MODE: auto
      STAGEGATE_BOOTSTRAPPER_HOST: edgex-security-bootstrapper
      STAGEGATE_READY_TORUNPORT: "54329"
      STAGEGATE_WAITFOR_TIMEOUT: 60s
    volumes:
      - edgex-init:/edgex-init:ro
      - /tmp/edgex/secrets/app-historian:/tmp/edgex/secrets/app-historian:ro,z

volumes:
  edgex-init:
    external: true
    name: ${EDGEX_PROJECT:-edgex}_edgex-init

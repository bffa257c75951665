# Goes after docker-compose.yml, for EdgeX 3.1.
services:
  app-historian:
    environment:
      EDGEX_CONFIG_PROVIDER: consul.http://edgex-core-consul:8500
      SECRETSTORE_HOST: edgex-vault

# Goes after docker-compose.yml, for EdgeX 3.1.
services:
  app-historian:
    command: ["-cp=consul.http://edgex-core-consul:8500", --registry]
    environment:
      SECRETSTORE_HOST: edgex-vault

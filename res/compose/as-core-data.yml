# Goes last, for a stack that was started with stack/no-core-data.yml.
# The historian then has core-data's service key, host name and port.
services:
  app-historian:
    environment:
      EDGEX_SERVICE_KEY: core-data
      SERVICE_HOST: edgex-core-data
      SERVICE_PORT: "59880"
      HISTORIAN_PUBLISHPOSTEDEVENTS: "true"
      # For commands that are run in the container.
      HISTORIAN_URL: http://localhost:59880
    networks:
      edgex-network:
        aliases: [edgex-core-data]
    ports: !override ["127.0.0.1:59880:59880", "127.0.0.1:59760:59880"]
    volumes:
      # core-data's token, on a secure stack.
      - /tmp/edgex/secrets/core-data:/tmp/edgex/secrets/core-data:ro,z

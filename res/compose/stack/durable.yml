# Goes after an EdgeX 4.0 stack's own file, with --project-directory at this repository's top.
# Services then publish at QoS 1, and Mosquitto keeps what the historian misses.
services:
  core-common-config-bootstrapper:
    environment:
      ALL_SERVICES_MESSAGEBUS_OPTIONAL_QOS: "1"
      # A stack that has run before takes the line above only with this set to true.
      EDGEX_OVERWRITE_CONFIG: ${EDGEX_OVERWRITE_CONFIG:-false}
  mqtt-broker:
    command: [/usr/sbin/mosquitto, -c, /etc/mosquitto/open.conf]
    # The image's own user, who may write to the data folder.
    user: "1883:1883"
    volumes:
      - ./res/mosquitto:/etc/mosquitto:ro,z
      - mqtt-data:/mosquitto/data

volumes:
  mqtt-data:

# Goes after durable.yml on a secure stack, whose broker writes its password file as root.
services:
  mqtt-broker:
    user: root:root
    environment:
      ENTRYPOINT: /docker-entrypoint.sh /usr/sbin/mosquitto -c /etc/mosquitto/secure.conf

# Goes after a secure EdgeX 3.1 stack's own file. It does what secure-4.0.yml does, and
# lets the historian into Consul. If you have added services, add their entries too.
services:
  security-secretstore-setup:
    environment:
      EDGEX_ADD_SECRETSTORE_TOKENS: app-historian
      EDGEX_ADD_KNOWN_SECRETS: redisdb[app-rules-engine],redisdb[device-rest],message-bus[device-rest],redisdb[device-virtual],message-bus[device-virtual],redisdb[app-historian],message-bus[app-historian]
  security-proxy-setup:
    environment:
      EDGEX_ADD_PROXY_ROUTE: device-rest.http://edgex-device-rest:59986,app-historian.http://edgex-app-historian:59760
  consul:
    environment:
      EDGEX_ADD_REGISTRY_ACL_ROLES: app-historian

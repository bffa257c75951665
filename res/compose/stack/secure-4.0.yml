# Goes after a secure EdgeX 4.0 stack's own file, and gives the historian a token, the bus's
# password and a gateway route. Each list replaces the stack's, so it repeats the stock entries.
# If you have added services, add their entries too.
services:
  security-secretstore-setup:
    environment:
      EDGEX_ADD_SECRETSTORE_TOKENS: app-historian
      EDGEX_ADD_KNOWN_SECRETS: postgres[app-rules-engine],message-bus[app-rules-engine],message-bus[device-rest],message-bus[device-virtual],message-bus[app-historian]
  security-proxy-setup:
    environment:
      EDGEX_ADD_PROXY_ROUTE: device-rest.http://edgex-device-rest:59986,app-historian.http://edgex-app-historian:59760

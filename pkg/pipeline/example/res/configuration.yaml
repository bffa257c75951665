Writable:
  LogLevel: INFO
  Telemetry:
    Interval: 0s

Service:
  Host: localhost
  Port: 59761
  RequestTimeout: 5s
  StartupMsg: The example is running

MessageBus:
  Type: mqtt
  Protocol: tcp
  Host: localhost
  Port: 1883
  AuthMode: none
  BaseTopicPrefix: edgex
  Optional:
    ClientId: app-historian-example
    Qos: "1"

Trigger:
  Type: edgex-messagebus
  SubscribeTopics: events/#

ApplicationSettings:
  StoreDir: ./data

# The default of every setting; docs/configuration.md explains them. This file is
# built into the binary. A file of your own needs only what differs.

Writable:
  LogLevel: INFO
  InsecureSecrets: {}
  Telemetry:
    Interval: 30s
    Metrics:
      EventsReceived: true
      EventsPersisted: true
      ReadingsPersisted: true
      EventsDuplicated: true
      EventsDeadLettered: true
      EventsDroppedByRule: true
      EventsRefused: true
      EventsReturned: true
      EventsShed: true
      EventsPending: true
      StoreBytes: true
    Tags: {}

Service:
  Host: localhost
  Port: 59760
  ServerBindAddr: ""
  HealthCheckInterval: 10s
  MaxResultCount: 1024
  EnableNameFieldEscape: false
  CORSConfiguration:
    EnableCORS: false
    CORSAllowCredentials: false
    CORSAllowedOrigin: https://localhost
    CORSAllowedMethods: GET, POST, PUT, PATCH, DELETE
    CORSAllowedHeaders: Authorization, Content-Type, X-Correlation-ID
    CORSExposeHeaders: Link, X-Correlation-ID
    CORSMaxAge: 3600

HttpServer:
  Protocol: http
  SecretName: https
  HTTPSCertName: cert
  HTTPSKeyName: key

Registry:
  Type: ""
  Host: ""
  Port: 0

Clients: {}

MessageBus:
  Disabled: false
  Type: mqtt
  Protocol: tcp
  Host: localhost
  Port: 1883
  AuthMode: none
  SecretName: mqtt-bus
  BaseTopicPrefix: edgex
  # Every key is listed, so that the environment and files may spell it in any case.
  Optional:
    ClientId: "" # the service key
    Qos: 1
    KeepAlive: 10
    ConnectTimeout: 5
    Retained: false
    ProtocolVersion: 5
    Format: nats
    Deliver: all
    AutoProvision: true
    Subject: ""
    Durable: ""
    CredentialsFile: ""
    NKeySeedFile: ""
    SkipCertVerify: false
    Username: ""
    Password: ""
    CaFile: ""
    CertFile: ""
    KeyFile: ""
    CaPEMBlock: ""
    CertPEMBlock: ""
    KeyPEMBlock: ""

Trigger:
  SubscribeTopics: events/#

Historian:
  Store:
    Dir: ./data
    KeepReadingIDs: true
    MaxSeries: 250000
    SegmentSize: 64MiB
    DeadLetterSize: 64MiB
    MinFreeSpace: 0
    KeyFile: ""
    SecretName: ""
    PreviousKeyFile: ""
  Series: {}
  Ingest:
    FlushInterval: 500ms
    GroupSize: 2MiB
    QueueSize: 4MiB
    StallTimeout: 10s
    DrainTimeout: 5s
  Alerts:
    MaxLateness: 10m
    HistoryLength: 1000
    OutboxSize: 4MiB
    BuiltIn:
      Channels: "*"
      Remind: 0
      BusDown: {Enabled: true, For: 1m, ClearFor: 30s}
      IngestStalled: {Enabled: true, For: 30s, ClearFor: 30s}
      DiskFilling: {Enabled: true, For: 1m, ClearFor: 10m}
      DeadLetters: {Enabled: true, For: 0, ClearFor: 1h}
      ForwarderBehind: {Enabled: true, For: 15m, ClearFor: 1m}
      ForwarderGap: {Enabled: true, For: 0, ClearFor: 1h}
      SettingsFallback: {Enabled: true, For: 5s, ClearFor: 0}
      RetentionHeld: {Enabled: true, For: 0, ClearFor: 5s}
  Channels: {}
  Retention:
    MaxAge: 0
    MaxSize: 0
    Interval: 10m
    ChangeDelay: 24h
    ArchiveDir: ""
    Overrides: {}
    Rollups:
      Enabled: false
      MinuteAge: 90d
      HourAge: 0
  Forwarding:
    Gateway: ""
    FlushInterval: 1s
    SaveInterval: 30s
    Timeout: 30s
    MaxRetryInterval: 30s
    BucketDelay: 5s
  Forwarders: {}
  PublishPostedEvents: false
  Catchup:
    Enabled: true
    URL: ""
  Metadata:
    Enabled: true
    URL: ""
    Interval: 5m
  Control:
    Enabled: false
    URL: ""
    Timeout: 10s
  Auth:
    Mode: auto
    KeyFile: ""
    AllowedHosts: ""

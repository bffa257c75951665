version: "2"

run:
  tests: true
  allow-serial-runners: true
  build-tags: [include_nats_messaging, packaging, keeper, edgex, freeze]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    misspell:
      ignore-rules: [mosquitto]
    staticcheck:
      # ST1005 is off as a setting's error begins with its name, which has a capital.
      checks: [all, -ST1000, -ST1003, -ST1005]
    gocyclo:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/edgehistorian/app-historian]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

paths:
  /api/v3/alertrule:
    post:
      tags: [Alerts]
      summary: Add an alert rule
      x-role: operator
      requestBody: &ruleBody
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AlertRule'}
      responses:
        '201': &rule
          description: The rule as it is in force.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [alertRule]
                    properties:
                      alertRule: {$ref: '#/components/schemas/AlertRule'}
        '400': &error {$ref: '#/components/responses/Error'}
        '409': *error
        default: *error

  /api/v3/alertrule/all:
    get:
      tags: [Alerts]
      summary: The alert rules, by name
      x-role: viewer
      parameters:
        - &offset {name: offset, in: query, schema: {type: integer, format: int64, minimum: 0, default: 0}}
        - {name: limit, in: query, description: -1 is all., schema: {type: integer, minimum: -1, default: -1}}
      responses:
        '200':
          description: The rules.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [alertRules]
                    properties:
                      alertRules: {type: array, items: {$ref: '#/components/schemas/AlertRule'}}
        '416': *error
        default: *error

  /api/v3/alertrule/name/{name}:
    parameters:
      - &name {name: name, in: path, required: true, schema: {type: string}}
    get:
      tags: [Alerts]
      summary: One alert rule
      x-role: viewer
      responses: {'200': *rule, '404': *error, default: *error}
    put:
      tags: [Alerts]
      summary: Replace an alert rule
      description: Its alerts stay, to be judged anew, unless its patterns or its kind of condition change.
      x-role: operator
      requestBody: *ruleBody
      responses: {'200': *rule, '400': *error, '404': *error, default: *error}
    delete:
      tags: [Alerts]
      summary: Delete an alert rule, which resolves its alerts
      x-role: operator
      responses: &done
        '200': {$ref: '#/components/responses/Done'}
        '404': *error
        default: *error

  /api/v3/alertrule/name/{name}/enable/{enabled}:
    put:
      tags: [Alerts]
      summary: Switch an alert rule on, or off, which resolves its alerts
      x-role: operator
      parameters:
        - *name
        - {name: enabled, in: path, required: true, schema: {type: boolean}}
      responses: {'200': *rule, '400': *error, '404': *error, default: *error}

  /api/v3/alert/all:
    get:
      tags: [Alerts]
      summary: The firing alerts, newest first, and then the resolved ones
      x-role: viewer
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [firing, resolved]}}
        - {name: rule, in: query, description: Rule names. Absent means all., schema: {type: array, items: {type: string}}}
        - $ref: '#/components/parameters/device'
        - $ref: '#/components/parameters/resource'
        - *offset
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [alerts]
                    properties:
                      alerts: {type: array, items: {$ref: '#/components/schemas/Alert'}}
        '400': *error
        '416': *error
        default: *error

  /api/v3/alert/id/{id}/acknowledge:
    post:
      tags: [Alerts]
      summary: Acknowledge an alert, which ends its reminders
      x-role: operator
      parameters:
        - &id {name: id, in: path, required: true, schema: {$ref: '#/components/schemas/Count'}}
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {comment: {type: string, maxLength: 1024}}}
      responses:
        '200':
          description: The alert.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [alert]
                    properties:
                      alert: {$ref: '#/components/schemas/Alert'}
        '400': *error
        '404': *error
        default: *error

  /api/v3/alert/id/{id}/resolve:
    post:
      tags: [Alerts]
      summary: Resolve a firing alert by hand
      description: For a device that has gone for good. If it reports again, it is watched again.
      x-role: operator
      parameters: [*id]
      responses: *done

  /api/v3/channel/all:
    get:
      tags: [Alerts]
      summary: The channels and their outboxes
      x-role: viewer
      responses:
        '200':
          description: The channels of the settings, and the bus.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [channels]
                    properties:
                      channels: &channels {type: array, items: {$ref: '#/components/schemas/Channel'}}
        default: *error

  /api/v3/channel/name/{name}/test:
    post:
      tags: [Alerts]
      summary: Send a test notice now
      description: 502 says why it did not get through.
      x-role: operator
      parameters: [*name]
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '404': *error
        '502': *error
        default: *error

  /api/v3/channel/name/{name}/outbox:
    delete:
      tags: [Alerts]
      summary: Drop the notices that wait for a channel
      x-role: admin
      parameters: [*name]
      responses: *done

components:
  schemas:
    AlertRule:
      description: It has exactly one of when, rate, deviation and silent.
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 128}
        description: {type: string, description: Goes into every notice.}
        enabled: {type: boolean, default: true}
        severity: &severity {type: string, enum: [minor, normal, critical], default: normal}
        device: &pattern {type: string, description: 'A name, in which * stands for any text. Absent matches all.'}
        profile: *pattern
        resource: *pattern
        when: {type: string, description: An expression. The rule fires when it holds., example: value > 250}
        clear: {type: string, description: An expression that must hold before the alert resolves., example: value < 240}
        rate:
          type: object
          additionalProperties: false
          required: [limit, per]
          properties:
            limit: {type: number}
            per: &duration {type: string, description: 'A duration such as 30s, 5m or 1d.'}
            clear: &clear {type: number, description: The level at which it resolves. Absent is 80% of the limit.}
            direction: &direction {type: string, enum: [both, up, down], default: both}
        deviation:
          type: object
          additionalProperties: false
          required: [limit, window]
          properties:
            limit: {type: number}
            window: *duration
            unit: {type: string, enum: [value, percent, sigma], default: value}
            clear: *clear
            direction: *direction
        silent: {type: string, description: 'How long a device, or with resource a series, may send nothing.'}
        for: {type: string, description: How long the condition must hold.}
        clearFor: {type: string, description: How long it must be over.}
        remind: {type: string, description: 'The time between reminders, until the alert is acknowledged.'}
        channels: {type: array, items: {type: string}, description: Absent is all. The bus is always told.}
        status:
          description: Only in replies. It is ignored in a request.
          type: object
          required: [watching, pending, firing, errors]
          properties:
            watching: &count {$ref: '#/components/schemas/Count'}
            pending: *count
            firing: *count
            errors: *count
            lastError: {type: string}
    Alert:
      type: object
      additionalProperties: false
      required: [id, rule, state, severity, message, value, origin, firedAt]
      properties:
        id: *count
        rule: {type: string}
        state: {type: string, enum: [firing, resolved]}
        severity: *severity
        description: {type: string}
        deviceName: {type: string}
        resourceName: {type: string}
        subject: {type: string, description: 'What a built-in alert is about, such as a forwarder.'}
        message: {type: string, description: Why it fired.}
        value: {type: string, description: 'The text of the reading that it fired on, or empty.'}
        units: {type: string}
        origin: {$ref: '#/components/schemas/Nanoseconds'}
        firedAt: &time {type: string, format: date-time}
        resolvedAt: *time
        resolution: {type: string}
        acknowledgedAt: *time
        comment: {type: string}
    Channel:
      type: object
      additionalProperties: false
      required: [name, type, waiting, waitingBytes, sent, failures, dropped]
      properties:
        name: {type: string}
        type: {type: string, enum: [webhook, email, edgex, bus, ''], description: Empty once it has left the settings.}
        waiting: *count
        waitingBytes: *count
        sent: *count
        failures: *count
        dropped: *count
        lastDrop:
          description: The last notice that was dropped.
          type: object
          additionalProperties: false
          required: [time, alertId, rule, state, reason]
          properties: {time: *time, alertId: *count, rule: {type: string}, state: {type: string}, reason: {type: string}}
        lastSent: *time
        error: {type: string, description: Why the last try failed.}
    Status:
      properties:
        alerts:
          type: object
          required: [rules, watches, firing, unacknowledged, fired, resolved, lateReadings, heldBack, unwatched, channels]
          properties:
            rules: *count
            watches: *count
            firing: *count
            unacknowledged: *count
            fired: *count
            resolved: *count
            lateReadings: *count
            heldBack: *count
            unwatched: *count
            channels: *channels
            error: {type: string, description: Why the state is not on disk.}

paths:
  /api/v3/forwarder/all:
    get:
      tags: [Forwarders]
      summary: Every forwarder that the settings name, by name
      x-role: viewer
      responses:
        '200':
          description: The same list as in /status.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [forwarders]
                    properties:
                      forwarders: {type: array, items: {$ref: '#/components/schemas/Forwarder'}}
        default: &error {$ref: '#/components/responses/Error'}

  /api/v3/forwarder/name/{name}:
    get:
      tags: [Forwarders]
      summary: One forwarder
      x-role: viewer
      parameters:
        - &name {name: name, in: path, required: true, schema: {type: string}}
      responses: &one
        '200':
          description: The forwarder as it now is.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [forwarder]
                    properties:
                      forwarder: {$ref: '#/components/schemas/Forwarder'}
        '404': *error
        default: *error

  /api/v3/forwarder/name/{name}/pause:
    post:
      tags: [Forwarders]
      summary: Stop sending, also across restarts
      description: Retention by age still waits for what is unsent.
      x-role: operator
      parameters: [*name]
      responses: *one

  /api/v3/forwarder/name/{name}/resume:
    post:
      tags: [Forwarders]
      summary: Send again, or try at once during a back-off
      x-role: operator
      parameters: [*name]
      responses: *one

  /api/v3/forwarder/name/{name}/rewind:
    post:
      tags: [Forwarders]
      summary: Move the cursor
      description: A time after the cursor skips what lies between. A paused forwarder stays paused.
      x-role: admin
      parameters:
        - *name
        - name: to
          in: query
          required: true
          description: >-
            beginning, now, or a time (nanoseconds, RFC 3339, or relative like -1h). Sending goes on with
            the first event that was received at or after it, whatever its origin.
          schema: {type: string}
      responses: *one

  /api/v3/forwarder/name/{name}/setaside:
    get:
      tags: [Forwarders]
      summary: What the target would not take, oldest first
      description: The newest 4 MiB of entries are kept. The data itself stays in the store.
      x-role: viewer
      parameters:
        - *name
        - {name: offset, in: query, schema: {type: integer, format: int64, minimum: 0, default: 0}}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [setAside]
                    properties:
                      setAside: {type: array, items: {$ref: '#/components/schemas/SetAside'}}
        '404': *error
        '416': *error
        default: *error

components:
  schemas:
    Forwarder:
      description: setAside and the gaps count over the forwarder's whole life, the other figures since the start.
      type: object
      additionalProperties: false
      required: [name, type, address, gateway, state, cursor, backlog, lagSeconds, readingsSent, bytesSent, setAside, gapEvents, gaps, failures]
      properties:
        name: {type: string}
        type: {type: string, enum: [influx, postgres, mqtt, edgex]}
        address: {type: string, description: The URL's scheme and host.}
        gateway: {type: string, description: The name that this gateway has in every record.}
        state: {type: string, enum: [running, retrying, paused]}
        cursor: {type: integer, format: int64, description: The sequence up to which the target has acknowledged.}
        backlog: {type: integer, format: int64, description: 'Events after the cursor, before filters.'}
        lagSeconds: {type: number, description: How long the oldest of them has been ready to go.}
        readingsSent: &count {$ref: '#/components/schemas/Count'}
        bytesSent: {type: integer, format: int64, description: 'All that was written to the connections, headers, TLS and resends included.'}
        lastSent: &moment {type: string, format: date-time}
        setAside: {type: integer, format: int64, description: Readings that the target would not take.}
        gapEvents: {type: integer, format: int64, description: 'Events that the size quota took before they were sent, before filters.'}
        gaps:
          description: The latest 32, oldest first. Each holds the sequences above after, up to through, which were received between from and to.
          type: array
          items:
            type: object
            required: [time, after, through, events]
            properties: {time: *moment, after: *count, through: *count, events: *count, from: *moment, to: *moment}
        failures: *count
        lastError: {type: string, description: It stays after the target is back; see state.}
        lastErrorTime: *moment
        nextTry: *moment
    SetAside:
      type: object
      additionalProperties: false
      required: [time, reason, deviceName, origin, readings]
      properties:
        time: *moment
        reason: {type: string}
        deviceName: {type: string}
        resourceName: {type: string, description: Absent for a whole event.}
        origin: {type: integer, format: int64}
        readings: *count
        record: {type: string, description: The first 200 characters of what was sent.}

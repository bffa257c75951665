paths:
  /api/v3/status:
    get:
      tags: [Service]
      summary: What the service is doing, a section for each part
      x-role: viewer
      responses:
        '200':
          description: The sections.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - $ref: '#/components/schemas/Status'
        default: &error {$ref: '#/components/responses/Error'}

  /healthz:
    get:
      tags: [Service]
      summary: Whether the service can do its job
      x-role: open
      security: []
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '503': *error
        default: *error

  /metrics:
    get:
      tags: [Service]
      summary: The figures of the status and of the process, for Prometheus
      x-role: viewer
      responses:
        '200':
          description: Prometheus text format.
          content:
            text/plain:
              schema: {type: string}
        default: *error

components:
  schemas:
    Status:
      type: object
      properties:
        counters:
          description: Events since the start. At every moment, received is the sum of the others.
          allOf:
            - $ref: '#/components/schemas/Fates'
            - required: [received, refused, returned, shed, pending]
              properties:
                received: &count {$ref: '#/components/schemas/Count'}
                ignored: *count
                refused: *count
                returned: *count
                shed: *count
                pending: *count
        retention: {$ref: '#/components/schemas/RetentionStatus'}
        forwarders: {type: array, items: {$ref: '#/components/schemas/Forwarder'}}
        rules: {$ref: '#/components/schemas/RulesStatus'}
        ingest:
          type: object
          properties:
            readingsStored: *count
            readingsFlagged: *count
            readingsDroppedByRule: *count
            readingsDeadLettered: *count
            queueBytes: *count
            oldestPendingSeconds: {type: number}
            lagSeconds: {type: number, description: From the latest live event's origin to its commit.}
            slowedSeconds: {type: number, description: How long a full queue has held up the bus.}
            stalled: {type: boolean}
            writeFailures: *count
            deadLettersKept: *count
            deadLetterBytes: *count
            deadLettersEvicted: *count
            oddClocks:
              description: Devices whose origins do not look like nanoseconds.
              type: array
              items:
                type: object
                required: [deviceName, unit, origin]
                properties:
                  deviceName: {type: string}
                  unit: {type: string, enum: [seconds, milliseconds, microseconds]}
                  origin: {type: integer, format: int64}
        store:
          type: object
          required: [bytes, pendingMerges]
          properties:
            bytes: *count
            events: *count
            readings: *count
            devices: *count
            series: *count
            segments: *count
            pendingMerges: *count
            lastSequence: *count
            lastCommit: {type: string, format: date-time, description: Absent until the first commit since the start.}
            bytesWritten: *count
            syncs: *count
            writeStalls: *count
            stalledSeconds: {type: number, description: The time spent in writes that took over a second.}
            reopens: *count
        disk:
          type: object
          properties:
            usedBytes: *count
            freeBytes: *count
            usedPercent: {type: number}
            reserveBytes: *count
            roomBytes: *count
            filling: {type: boolean, description: True from 80% use on.}
            full: {type: boolean, description: True while events are refused for want of room.}
            daysLeft: {type: number, description: How long roomBytes lasts at the last day's growth (imports and backlogs from before then left out). Absent while the store does not grow.}
        resources:
          type: object
          properties:
            uptimeSeconds: *count
            cpuSeconds: {type: number}
            cpuPercent: {type: number, description: 'Of one core, since an earlier request.'}
            memoryBytes: *count
            goroutines: *count
            httpBytesIn: *count
            httpBytesOut: *count
            busBytesIn: *count
            busBytesOut: *count
        settings:
          type: object
          properties:
            provider: {type: string}
            refused: {type: string, description: Why the provider's settings are not in force.}
            unreachable: {type: string, description: Why the provider's settings have not been read since the start.}
            missing: {type: array, items: {type: string}, description: Secrets that the last good settings do without.}
            restartNeeded: {type: array, items: {type: string}, description: Settings that have changed and wait for a restart.}
        bus:
          type: object
          required: [type, address, connected, outages]
          properties:
            disabled: {type: boolean}
            type: {type: string}
            address: {type: string}
            connected: {type: boolean, description: True once the broker has confirmed every subscription.}
            protocol: {type: string}
            outages:
              description: The latest ones, oldest first.
              type: array
              items:
                type: object
                required: [start, cause]
                properties:
                  start: &moment {type: string, format: date-time}
                  end: *moment
                  cause: {type: string}
                  lastError: {type: string}
            outageCount: *count
            bytesIn: *count
            bytesOut: *count
            ignored: *count
            unread: {type: string, description: A Redis stream that the service is not allowed to read.}

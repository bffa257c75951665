components:
  schemas:
    Status:
      properties:
        catchup:
          description: When the service was not listening, and what it has fetched from core-data.
          type: object
          required: [enabled, stored, pending, unfilledSeconds, outages]
          properties:
            enabled: {type: boolean, description: Catch-up is on and has an address or a registry. Outages are on record either way.}
            url: {type: string, description: The core-data that was last asked.}
            error: {type: string, description: Why the last try failed.}
            stored: {type: integer, format: int64, description: Events that were fetched since the start.}
            pending: {type: integer, description: Times that have yet to be read from core-data.}
            unfilledSeconds: {type: number, description: All the time of which events may be missing.}
            outages:
              description: The latest 32, oldest first.
              type: array
              items:
                type: object
                required: [start, cause, state, read, total, stored]
                properties:
                  start: &time {type: integer, format: int64, description: Unix nanoseconds.}
                  end: *time
                  cause: {type: string, enum: [first-start, stop, crash, bus-down, shed]}
                  state: {type: string, enum: [ongoing, waiting, fetching, filled, unfilled]}
                  read: {type: integer, format: int64, description: How many of the total have been read.}
                  total: {type: integer, format: int64, description: The events that core-data has from around that time.}
                  stored: {type: integer, format: int64, description: Those that were new.}
                  withheld: {type: integer, format: int64, description: Those that core-data fails to give.}
                  gaps:
                    description: The parts that core-data could not fill.
                    type: array
                    items:
                      type: object
                      required: [start, end]
                      properties: {start: *time, end: *time}

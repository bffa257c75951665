paths:
  /api/v3/reading:
    delete:
      tags: [Readings]
      summary: Delete readings by device, resource and time
      description: >-
        Once this returns, they are in no answer. An event goes with its last reading, and so does
        each rollup that may count a deleted one. Nothing is archived. Any other parameter is refused.
      x-role: admin
      parameters:
        - name: device
          in: query
          required: true
          description: Device names, as they are; a * is no wildcard here.
          schema: {type: array, minItems: 1, items: {type: string, minLength: 1}}
        - $ref: '#/components/parameters/resource'
        - $ref: '#/components/parameters/start'
        - $ref: '#/components/parameters/end'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': &error {$ref: '#/components/responses/Error'}
        default: *error

components:
  schemas:
    RetentionStatus:
      description: What retention is set to, and what it has done since the start.
      type: object
      required: [enabled, removedByAge, removedBySize]
      properties:
        enabled: {type: boolean}
        maxAgeSeconds: {type: number}
        maxSize: &count {$ref: '#/components/schemas/Count'}
        removedByAge: &removed
          type: object
          required: [events, readings, bytes]
          properties: {events: *count, readings: *count, bytes: *count}
        removedBySize: *removed
        lastRemoval: {type: string, format: date-time}
        takenThrough: {type: integer, format: int64, description: The sequence up to which the size quota has ever taken events.}
        rollupBytes: *count
        minutesMerged: *count
        hoursRemoved: *count
        archiveFiles: *count
        archiveBytes: *count
        unfinishedArchive: {type: string, description: A file in an earlier ArchiveDir that could not be given its name.}
        waitingForForwarders: {type: boolean}
        clockBehindSeconds: {type: number, description: Time of power-offs that does not yet count toward ages.}
        held:
          type: object
          description: A change that would remove most of the history, and waits.
          required: [loss, until]
          properties:
            loss: {type: string, example: 98% of the readings}
            until: {type: string, format: date-time}
        error: {type: string, description: Why the last purge failed.}

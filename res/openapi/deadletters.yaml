paths:
  /api/v3/deadletter/all:
    get:
      tags: [Dead letters]
      summary: The messages that could not be stored, oldest first
      x-role: viewer
      parameters:
        - {name: offset, in: query, schema: {type: integer, format: int64, minimum: 0, default: 0}}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: A page, which ends early once it holds 4 MiB.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [deadLetters]
                    properties:
                      deadLetters: {type: array, items: {$ref: '#/components/schemas/DeadLetter'}}
        '416': &error {$ref: '#/components/responses/Error'}
        default: *error
    delete:
      tags: [Dead letters]
      summary: Remove all dead letters
      x-role: admin
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: *error

  /api/v3/deadletter/replay:
    post:
      tags: [Dead letters]
      summary: Send dead letters through the pipeline again
      description: >-
        Those that fail again stay, with the new reason. The rest are removed. One that is stored in part
        counts under both stored and deadLetters, and its rest is a new letter.
      x-role: operator
      parameters:
        - name: id
          in: query
          description: The letters to replay. Absent means all.
          schema: {type: array, items: {$ref: '#/components/schemas/Count'}}
      responses:
        '200':
          description: What became of them.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [replayed]
                    properties:
                      replayed: {$ref: '#/components/schemas/Fates'}
        default: *error

components:
  schemas:
    DeadLetter:
      type: object
      additionalProperties: false
      required: [id, time, topic, reason, size, payload]
      properties:
        id: &count {$ref: '#/components/schemas/Count'}
        time: {type: string, format: date-time}
        topic: {type: string}
        reason: {type: string}
        contentType: {type: string}
        size: {type: integer, description: The payload's bytes as sent.}
        payload: {type: string, format: byte, description: 'The whole message or, past the size limit, its start.'}
    Fates:
      type: object
      required: [stored, duplicates, deadLetters, droppedByRule]
      properties: {stored: *count, duplicates: *count, deadLetters: *count, droppedByRule: *count}

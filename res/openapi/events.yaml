paths:
  /api/v3/event/{service}/{profile}/{device}/{source}:
    post:
      tags: [Events]
      summary: Store an event
      description: Answers once the event is on disk. The profile, device and source in the path must be the event's.
      x-role: operator
      parameters:
        - {name: service, in: path, required: true, schema: {type: string}}
        - {name: profile, in: path, required: true, schema: {type: string}}
        - {name: device, in: path, required: true, schema: {type: string}}
        - {name: source, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json: &request
            schema:
              type: object
              required: [event]
              properties:
                apiVersion: {type: string}
                requestId: {type: string}
                event: {$ref: '#/components/schemas/Event'}
          application/cbor: *request
      responses:
        '201':
          description: Stored.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [id]
                    properties:
                      id: {type: string}
                      requestId: {type: string}
        '400': &error {$ref: '#/components/responses/Error'}
        '409': *error
        '413': *error
        default: *error

  /api/v3/event/id/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      tags: [Events]
      summary: One event
      x-role: viewer
      parameters:
        - &numeric {$ref: '#/components/parameters/numeric'}
      responses:
        '200':
          description: The event.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [event]
                    properties:
                      event: {$ref: '#/components/schemas/Event'}
        '404': *error
        default: *error
    delete:
      tags: [Events]
      summary: Delete one event and its readings
      x-role: admin
      responses:
        '200': &done {$ref: '#/components/responses/Done'}
        '404': *error
        default: *error

  /api/v3/event/all:
    get:
      summary: All events
      <<: &list
        tags: [Events]
        x-role: viewer
        parameters:
          - $ref: '#/components/parameters/offset'
          - $ref: '#/components/parameters/limit'
          - $ref: '#/components/parameters/order'
          - $ref: '#/components/parameters/cursor'
          - *numeric
        responses:
          '200': {$ref: '#/components/responses/Events'}
          '416': *error
          default: *error

  /api/v3/event/device/name/{name}:
    parameters:
      - &device {$ref: '#/components/parameters/deviceInPath'}
    get: {summary: A device's events, <<: *list}
    delete:
      summary: Delete a device's events
      <<: &delete
        tags: [Events]
        description: The events are gone from every answer when this returns. Disk space is freed in the background.
        x-role: admin
        responses:
          '202': *done
          default: *error

  /api/v3/event/start/{start}/end/{end}:
    parameters:
      - $ref: '#/components/parameters/startInPath'
      - $ref: '#/components/parameters/endInPath'
    get: {summary: Events in a time range, <<: *list}

  /api/v3/event/age/{age}:
    parameters:
      - {name: age, in: path, required: true, description: Nanoseconds., schema: {type: integer, format: int64}}
    delete: {summary: Delete the events whose origin is at least this old, <<: *delete}

  /api/v3/event/count:
    get:
      summary: The number of events
      <<: &count
        tags: [Events]
        x-role: viewer
        responses:
          '200': {$ref: '#/components/responses/Count'}
          default: *error

  /api/v3/event/count/device/name/{name}:
    parameters: [*device]
    get: {summary: The number of a device's events, <<: *count}

components:
  parameters:
    deviceInPath: {name: name, in: path, required: true, description: The device., schema: {type: string}}
    startInPath: {name: start, in: path, required: true, description: Inclusive., schema: {$ref: '#/components/schemas/Nanoseconds'}}
    endInPath: {name: end, in: path, required: true, description: Inclusive., schema: {$ref: '#/components/schemas/Nanoseconds'}}
    numeric:
      name: numeric
      in: query
      description: Gives numbers as JSON numbers instead of text.
      schema: {type: boolean, default: false}

  responses:
    Events:
      description: A page of events.
      content:
        application/json:
          schema:
            allOf:
              - $ref: '#/components/schemas/Page'
              - required: [events]
                properties:
                  events: {type: array, items: {$ref: '#/components/schemas/Event'}}
    Count:
      description: The count.
      content:
        application/json:
          schema:
            allOf:
              - $ref: '#/components/schemas/Reply'
              - required: [Count]
                properties:
                  Count: {$ref: '#/components/schemas/Count'}

  schemas:
    Event:
      description: What a device reported at one moment. Fields that EdgeX does not define come back as sent.
      type: object
      required: [apiVersion, id, deviceName, profileName, sourceName, origin, readings]
      properties:
        apiVersion: {type: string}
        id: {type: string}
        deviceName: {type: string}
        profileName: {type: string}
        sourceName: {type: string}
        origin: {$ref: '#/components/schemas/Nanoseconds'}
        tags: {type: object}
        readings: {type: array, minItems: 1, items: {$ref: '#/components/schemas/Reading'}}

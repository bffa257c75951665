paths:
  /api/v3/access:
    get:
      tags: [Service]
      summary: The caller's role
      x-role: open
      responses:
        '200':
          description: The role or, in message, why the caller has none.
          content:
            application/json:
              schema:
                allOf:
                  - &reply {$ref: '#/components/schemas/Reply'}
                  - required: [tokenNeeded]
                    properties:
                      tokenNeeded: &flag {type: boolean}
                      role: {type: string, enum: [viewer, operator, admin]}
        default: &error {$ref: '#/components/responses/Error'}

  /api/v3/reading/states:
    get:
      tags: [Series]
      summary: One series as stretches of equal values, for a chart of text
      description: >-
        The first is the state that was in force at start. The answer is exact up to 20,000 states. Past that, the range is
        cut into as many parts as points, each part keeps the first state of up to 8 values, and sampled is set.
      x-role: viewer
      parameters:
        - {name: device, in: query, required: true, schema: &text {type: string}}
        - {name: resource, in: query, required: true, schema: *text}
        - {name: start, in: query, required: true, schema: &time {$ref: '#/components/schemas/Time'}}
        - {name: end, in: query, required: true, schema: *time}
        - $ref: '#/components/parameters/timezone'
        - {name: points, in: query, schema: {type: integer, minimum: 1, maximum: 2000, default: 500}}
      responses:
        '200':
          description: The stretches, oldest first.
          content:
            application/json:
              schema:
                allOf:
                  - *reply
                  - required: [states, sampled, gaps, gapCount]
                    properties:
                      sampled: *flag
                      gapCount: {$ref: '#/components/schemas/Count'}
                      gaps: {$ref: '#/components/schemas/Spans'}
                      states:
                        type: array
                        items:
                          type: object
                          additionalProperties: false
                          required: [start, end, value]
                          properties:
                            start: {$ref: '#/components/schemas/Nanoseconds'}
                            end: {$ref: '#/components/schemas/Nanoseconds'}
                            value: {type: string, description: Its first 100 characters. Empty for a binary value.}
                            flagged: *flag
        default: *error

  /api/v3/command/all:
    get:
      tags: [Control]
      summary: The devices that core-command knows, and their commands
      x-role: viewer
      parameters:
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: -1, maximum: 100, default: 20}}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [devices]
                    properties:
                      devices: {type: array, items: {$ref: '#/components/schemas/CommandedDevice'}}
        default: *error

  /api/v3/command/read:
    post:
      tags: [Control]
      summary: Read a command from devices
      description: 501 while control is off.
      x-role: operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [devices, command]
              properties:
                devices: &devices {type: array, minItems: 1, maxItems: 100, uniqueItems: true, items: *text}
                command: *text
      responses: &results
        '200':
          description: A result for each device, in the order given.
          content:
            application/json:
              schema:
                allOf:
                  - *reply
                  - required: [results]
                    properties:
                      results:
                        type: array
                        items:
                          type: object
                          required: [deviceName, ok]
                          properties:
                            deviceName: *text
                            ok: *flag
                            message: {type: string, description: Why it failed.}
                            readings: {type: array, items: {type: object}, description: As core-command gave them.}
        default: *error

  /api/v3/command/set:
    post:
      tags: [Control]
      summary: Set a command on devices
      description: Each device is called once. 501 while control is off.
      x-role: operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [devices, command, values]
              properties:
                devices: *devices
                command: *text
                values: {type: object, minProperties: 1, description: By resource., example: {setpoint: '210'}}
      responses: *results

components:
  schemas:
    CommandedDevice:
      type: object
      required: [deviceName, profileName]
      properties:
        deviceName: *text
        profileName: *text
        coreCommands:
          type: array
          items:
            type: object
            required: [name, get, set]
            properties:
              name: *text
              get: *flag
              set: *flag
              parameters: {type: array, items: {type: object, properties: {resourceName: *text, valueType: *text}}}
    Status:
      properties:
        control: {type: object, required: [enabled], properties: {enabled: *flag}}

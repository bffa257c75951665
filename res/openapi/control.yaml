paths:
  /api/v3/command/all:
    get:
      tags: [Control]
      summary: The devices that core-command knows, and their commands
      description: >-
        core-command 4 counts a device that has no profile, but leaves it out, so a page may be short.
        Advance offset by limit.
      x-role: viewer
      parameters:
        - &offset {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: -1, maximum: 100, default: 20}}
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
        default: &error {$ref: '#/components/responses/Error'}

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
                devices: &devices {type: array, minItems: 1, maxItems: 100, uniqueItems: true, items: &text {type: string}}
                command: *text
      responses:
        '200':
          description: A result for each device, in the order given.
          content:
            application/json:
              schema:
                allOf:
                  - &reply {$ref: '#/components/schemas/Reply'}
                  - required: [results]
                    properties:
                      results: &results {type: array, items: {$ref: '#/components/schemas/CommandResult'}}
        default: *error

  /api/v3/command/set:
    post:
      tags: [Control]
      summary: Set a command on devices
      description: >-
        Starts a job that calls each device once, and goes on if the caller leaves. A request with the id of an earlier job
        calls nothing, and answers with that job. 400 if values lacks a field of the command, 409 if the id belongs to
        another request, 429 while 64 jobs run, and 501 while control is off.
      x-role: operator
      parameters:
        - name: wait
          in: query
          description: false answers as soon as the job is on record.
          schema: {type: boolean, default: true}
        - name: Idempotency-Key
          in: header
          description: Stands in for id.
          schema: *text
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [devices, command, values]
              properties:
                id: &id {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$', description: The job's. It is made up if it is left out.}
                devices: *devices
                command: *text
                values: &values {type: object, minProperties: 1, description: 'Every field of the command, by resource.', example: {setpoint: '210'}}
      responses:
        '200':
          description: The job has ended.
          content: &started
            application/json:
              schema:
                allOf:
                  - *reply
                  - required: [job, results]
                    properties:
                      job: &job {$ref: '#/components/schemas/CommandJob'}
                      results: *results
        '202':
          description: With wait=false, the job is on record.
          content: *started
        default: *error

  /api/v3/command/job/all:
    get:
      tags: [Control]
      summary: The sets on record, newest first
      x-role: operator
      parameters: [*offset, *limit]
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [jobs]
                    properties:
                      jobs: {type: array, items: *job}
        default: *error

  /api/v3/command/job/id/{id}:
    get:
      tags: [Control]
      summary: One set, and the state of each of its devices
      x-role: operator
      parameters:
        - &idInPath {name: id, in: path, required: true, schema: *id}
      responses: &oneJob
        '200':
          description: The job as it now is.
          content:
            application/json:
              schema:
                allOf:
                  - *reply
                  - required: [job]
                    properties:
                      job: *job
        default: *error

  /api/v3/command/job/id/{id}/cancel:
    post:
      tags: [Control]
      summary: Spare the devices that a set has yet to call
      description: Calls that are under way go on. An unknown id gives 404, and a set that comes with it later is refused.
      x-role: operator
      parameters: [*idInPath]
      responses: *oneJob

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
              get: &flag {type: boolean}
              set: *flag
              parameters: {type: array, items: {type: object, properties: {resourceName: *text, valueType: *text}}}
    CommandResult:
      type: object
      required: [deviceName, state, ok]
      properties:
        deviceName: *text
        state:
          type: string
          enum: [waiting, calling, done, failed, unknown, not-tried]
          description: unknown means that the device was called, and may have acted.
        ok: {type: boolean, description: Whether state is done.}
        message: {type: string, description: Why it is not done.}
        called: &time {$ref: '#/components/schemas/Nanoseconds'}
        readings: {type: array, items: {type: object}, description: 'Of a read, as core-command gave them.'}
    CommandJob:
      type: object
      required: [id, devices, command, values, caller, created, state, results]
      properties:
        id: *id
        devices: *devices
        command: *text
        values: *values
        caller: {type: string, description: The address that the request came from.}
        created: *time
        state: {type: string, enum: [running, finished, cancelled, interrupted]}
        results: *results
    Status:
      properties:
        control: {type: object, required: [enabled], properties: {enabled: *flag}}

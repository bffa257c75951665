paths:
  /api/v3/reading/all:
    get:
      summary: All readings
      <<: &list
        tags: [Readings]
        x-role: viewer
        parameters:
          - $ref: '#/components/parameters/offset'
          - $ref: '#/components/parameters/limit'
          - $ref: '#/components/parameters/order'
          - $ref: '#/components/parameters/cursor'
          - $ref: '#/components/parameters/numeric'
          - $ref: '#/components/parameters/aggregateFunc'
        responses:
          '200': {$ref: '#/components/responses/Readings'}
          '416': &error {$ref: '#/components/responses/Error'}
          default: *error

  /api/v3/reading:
    get:
      <<: *list
      summary: The readings of any devices and resources, in a range
      parameters:
        - $ref: '#/components/parameters/device'
        - $ref: '#/components/parameters/label'
        - $ref: '#/components/parameters/labels'
        - $ref: '#/components/parameters/resource'
        - $ref: '#/components/parameters/start'
        - $ref: '#/components/parameters/end'
        - $ref: '#/components/parameters/timezone'
        - $ref: '#/components/parameters/offset'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/order'
        - $ref: '#/components/parameters/cursor'
        - $ref: '#/components/parameters/numeric'
        - $ref: '#/components/parameters/aggregateFunc'

  /api/v3/reading/start/{start}/end/{end}:
    parameters:
      - &start {$ref: '#/components/parameters/startInPath'}
      - &end {$ref: '#/components/parameters/endInPath'}
    get: {summary: Readings in a time range, <<: *list}

  /api/v3/reading/resourceName/{resource}:
    parameters:
      - &resource {$ref: '#/components/parameters/resourceInPath'}
    get: {summary: A resource's readings on all devices, <<: *list}

  /api/v3/reading/resourceName/{resource}/start/{start}/end/{end}:
    parameters: [*resource, *start, *end]
    get: {summary: A resource's readings on all devices in a time range, <<: *list}

  /api/v3/reading/device/name/{name}:
    parameters:
      - &device {$ref: '#/components/parameters/deviceInPath'}
    get: {summary: A device's readings, <<: *list}

  /api/v3/reading/device/name/{name}/start/{start}/end/{end}:
    parameters: [*device, *start, *end]
    get:
      summary: A device's readings in a time range
      description: 'A body such as `{"resourceNames": ["temp", "flow"]}` narrows the answer to those resources.'
      <<: *list

  /api/v3/reading/device/name/{name}/resourceName/{resource}:
    parameters: [*device, *resource]
    get: {summary: One series, <<: *list}

  /api/v3/reading/device/name/{name}/resourceName/{resource}/start/{start}/end/{end}:
    parameters: [*device, *resource, *start, *end]
    get: {summary: One series in a time range, <<: *list}

  /api/v3/reading/count:
    get:
      summary: The number of readings
      <<: &count
        tags: [Readings]
        x-role: viewer
        responses:
          '200': {$ref: '#/components/responses/Count'}
          default: *error

  /api/v3/reading/count/device/name/{name}:
    parameters: [*device]
    get: {summary: The number of a device's readings, <<: *count}

components:
  parameters:
    resourceInPath: {name: resource, in: path, required: true, schema: {type: string}}
    aggregateFunc:
      name: aggregateFunc
      in: query
      description: Gives one row for each device and resource instead of the readings. Offset and limit then apply to these rows.
      schema: {type: string, enum: [MIN, MAX, SUM, AVG, COUNT]}

  responses:
    Readings:
      description: A page of readings or, with aggregateFunc, of aggregates.
      content:
        application/json:
          schema:
            oneOf:
              - allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [readings]
                    properties:
                      readings: {type: array, items: {$ref: '#/components/schemas/Reading'}}
              - allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [aggregateFunc, readings]
                    properties:
                      aggregateFunc: {type: string}
                      readings: {type: array, items: {$ref: '#/components/schemas/AggregateReading'}}

  schemas:
    Reading:
      description: One value of one resource. Fields that EdgeX does not define come back as sent.
      type: object
      required: [origin, deviceName, resourceName, profileName, valueType]
      properties:
        id: {type: string, description: Absent when the sender gave none.}
        origin: {$ref: '#/components/schemas/Nanoseconds'}
        deviceName: {type: string}
        resourceName: {type: string}
        profileName: {type: string}
        valueType: {type: string, example: Float64}
        units: {type: string}
        tags: {type: object}
        value:
          description: The text as sent, or null. With numeric=true, numbers are JSON numbers.
          nullable: true
          example: '2.150000e+01'
        binaryValue: {type: string, format: byte, nullable: true}
        mediaType: {type: string}
        objectValue: {description: Any JSON., nullable: true}
        flags:
          description: Why the value is doubted. A flagged reading stays out of aggregates.
          type: array
          items: {type: string}
        original: {type: object, description: The fields as they were before a rule changed them.}
    AggregateReading:
      type: object
      additionalProperties: false
      required: [deviceName, resourceName, profileName, valueType, value]
      properties:
        deviceName: {type: string}
        resourceName: {type: string}
        profileName: {type: string}
        valueType: {type: string}
        value: {type: number, nullable: true, description: Null for a series with no numbers.}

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

paths:
  /query:
    get:
      tags: [InfluxDB]
      summary: InfluxDB 1.x's read API
      description: The database is edgex. A measurement is a resource, its field is value and its tag is device.
      x-role: viewer
      parameters: &parameters
        - {name: q, in: query, description: 'InfluxQL statements, up to 256 KiB.', schema: &text {type: string}}
        - {name: db, in: query, schema: {type: string, default: edgex}}
        - {name: rp, in: query, schema: {type: string, default: autogen}}
        - {name: epoch, in: query, description: The unit of the answer's times. Absent means RFC 3339., schema: {type: string, enum: [ns, u, ms, s, m, h]}}
        - {name: params, in: query, description: A JSON object with the values of $name in q., schema: *text}
        - {name: u, in: query, description: Any user name., schema: *text}
        - {name: p, in: query, description: 'A token, for a client that cannot send it in a header.', schema: *text}
      responses: &responses
        '200':
          description: A result for each statement, with its series or its error.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [statement_id]
                      properties:
                        statement_id: {type: integer}
                        series: {type: array, items: {type: object, required: [columns, values]}}
                        messages: {type: array, items: {type: object, required: [level, text]}}
                        error: *text
        default:
          description: No statement was run. The cause is in error or, where access was refused, in message.
          content:
            application/json:
              schema: {type: object, properties: {error: *text, message: *text}}
    post:
      tags: [InfluxDB]
      summary: The same, with any of the parameters in a form
      x-role: viewer
      parameters: *parameters
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: &form {type: object, properties: {q: *text}}
          multipart/form-data:
            schema: *form
      responses: *responses

  /ping:
    get: &ping
      tags: [InfluxDB]
      summary: InfluxDB 1.x's ping
      x-role: open
      security: []
      responses:
        '204': {description: The header X-Influxdb-Version names the version.}
    head: *ping

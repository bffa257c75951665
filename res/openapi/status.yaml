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

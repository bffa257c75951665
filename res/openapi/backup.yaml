paths:
  /api/v3/backup:
    get:
      tags: [Service]
      summary: The whole store as one consistent, checksummed file
      description: It holds all that was acknowledged before the request. If it cannot be completed, the connection is broken off.
      x-role: admin
      responses:
        '200':
          description: The file, for `app-historian restore`.
          headers:
            X-Estimated-Length:
              description: Its rough size in bytes.
              schema: {type: integer, format: int64}
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Error'}

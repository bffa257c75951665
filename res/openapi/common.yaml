openapi: 3.0.3
info:
  title: app-historian
  version: v3
  description: >-
    The history of an EdgeX gateway, behind core-data's REST API and the historian's own routes.
    Each operation's x-role is the least role that may call it. Names in paths are percent-encoded.
  license: {name: Apache-2.0}
servers:
  - url: http://localhost:59760
security:
  - token: []
  - {}

paths:
  /api/v3/openapi:
    get:
      tags: [Service]
      summary: This document
      x-role: viewer
      responses:
        '200':
          description: An OpenAPI 3.0 document.
          content:
            application/json:
              schema: {type: object, required: [openapi, paths]}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: EdgeX's JWT in secure mode, or one printed by `app-historian token`.

  parameters:
    offset:
      name: offset
      in: query
      description: Rows to skip. Past the total is 416. -1 skips none and saves the counting, so that totalCount is 0.
      schema: {type: integer, format: int64, minimum: -1, default: 0}
    limit:
      name: limit
      in: query
      description: The most rows to return, up to MaxResultCount (1024), which -1 stands for. A page of large values may end sooner.
      schema: {type: integer, minimum: -1, default: 20}
    order:
      name: order
      in: query
      description: Newest origin first (desc), or its exact reverse.
      schema: {type: string, enum: [desc, asc], default: desc}
    cursor:
      name: cursor
      in: query
      description: The `next` of the previous page.
      schema: {type: string}
    device:
      name: device
      in: query
      description: Device names, or patterns with a *. Absent means all.
      schema: {type: array, items: {type: string, minLength: 1}}
    resource:
      name: resource
      in: query
      description: Resource names, or patterns with a *. Absent means all.
      schema: {type: array, items: {type: string, minLength: 1}}
    start:
      name: start
      in: query
      description: The earliest origin, inclusive.
      schema: {$ref: '#/components/schemas/Time'}
    end:
      name: end
      in: query
      description: The latest origin, inclusive.
      schema: {$ref: '#/components/schemas/Time'}

  responses:
    Done:
      description: Done.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Reply'}
    Error:
      description: The message names the cause.
      content:
        application/json:
          schema:
            allOf:
              - $ref: '#/components/schemas/Reply'
              - required: [message]

  schemas:
    Reply:
      type: object
      required: [apiVersion, statusCode]
      properties:
        apiVersion: {type: string, enum: [v3]}
        statusCode: {type: integer}
        message: {type: string}
    Page:
      allOf:
        - $ref: '#/components/schemas/Reply'
        - required: [totalCount]
          properties:
            totalCount:
              description: All matches, whatever the offset, limit and cursor.
              allOf: [$ref: '#/components/schemas/Count']
            next:
              description: The cursor of the next page. Absent on the last.
              type: string
              minLength: 1
    Count: {type: integer, format: int64, minimum: 0}
    Nanoseconds: {type: integer, format: int64, description: Nanoseconds since 1970.}
    Time:
      type: string
      description: Nanoseconds since 1970, RFC 3339, a date or a time in `timezone`, `now`, or relative to now in ms, s, m, h, d or w.
      example: -1h

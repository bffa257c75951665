paths:
  /api/v3/export:
    get:
      tags: [Files]
      summary: A page of readings as CSV, or of events as JSON Lines; or all of them as one download
      description: Each device's rows are in order of time. JSON Lines selects events by their own origin.
      x-role: viewer
      parameters:
        - $ref: '#/components/parameters/device'
        - $ref: '#/components/parameters/label'
        - $ref: '#/components/parameters/labels'
        - $ref: '#/components/parameters/resource'
        - $ref: '#/components/parameters/start'
        - $ref: '#/components/parameters/end'
        - {name: format, in: query, schema: {type: string, enum: [csv, jsonl], default: csv}}
        - {name: layout, in: query, description: A row per reading or a column per resource., schema: {type: string, enum: [long, wide], default: long}}
        - {name: timezone, in: query, description: The zone of a CSV's times., schema: {type: string, default: UTC}}
        - {name: bom, in: query, description: Starts a CSV with a byte order mark., schema: {type: boolean, default: false}}
        - {name: limit, in: query, description: Rows on a page. A page also ends after 4 MiB., schema: {type: integer, minimum: -1, maximum: 100000, default: 10000}}
        - {name: cursor, in: query, description: As in the Link of the page before., schema: {type: string}}
        - {name: download, in: query, description: Streams the whole selection instead of a page., schema: {type: boolean, default: false}}
      responses:
        '200':
          description: The file. A download that fails on its way ends in a cut connection.
          headers:
            Link: {description: 'The next page, as rel="next". The last page has none.', schema: {type: string}}
            X-Total-Count: {description: The rows of a download where they are known ahead., schema: {type: integer, format: int64}}
          content:
            text/csv: {}
            application/x-ndjson: {}
        default: {$ref: '#/components/responses/Error'}

  /api/v3/import:
    post:
      tags: [Files]
      summary: Store a batch of events as history
      description: >-
        One event a line, at most 20,000 events, 100,000 readings and 36 MiB,
        after any Content-Encoding of gzip. The answer follows the fsync, and sending
        again is safe. If a line cannot be decoded, nothing is stored. The import command sends files of any size this way.
      x-role: operator
      parameters:
        - name: restored
          in: query
          description: The events come from an export or an archive, so they skip rules.
          schema: {type: boolean, default: true}
        - name: from
          in: query
          description: >-
            The store that the events come from: `here`, `elsewhere`, or the name in an archive's gzip comment.
            Those from here are taken out of the rollups that count them. If it is left out or names another store,
            a restored batch with a reading that a rollup may count is refused with 409. `unknown` asks the same of events that are not restored.
          schema: {type: string}
      requestBody:
        content:
          application/x-ndjson: {}
      responses:
        '200':
          description: What became of the readings.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [imported]
                    properties:
                      imported:
                        type: object
                        required: [stored, duplicates, deadLetters, droppedByRule]
                        additionalProperties: {type: integer, format: int64}
        default: {$ref: '#/components/responses/Error'}
  /api/v3/import/file:
    post:
      tags: [Files]
      summary: Check a file, and store it as history
      description: >-
        Takes any file that the import command does, of up to 256 MiB, and the command's flags as parameters.
        The answer is JSON Lines, each an object with one key: any number of `note` and `progress`; then a `question`
        (its `cause`, and `choices` of a `flag` with its `values`), or else a `summary` of the first 1,000 series and,
        unless it is a dry run, `imported`. A last line `error` says why the import stopped.
      x-role: operator
      parameters:
        - {name: name, in: query, description: "The file's name, which is the device of a table that names none.", schema: {type: string}}
        - {name: dry-run, in: query, description: Store nothing., schema: {type: boolean}}
        - {name: device, in: query, schema: {type: string}}
        - {name: timezone, in: query, schema: {type: string}}
        - {name: start, in: query, schema: {type: string}}
        - {name: end, in: query, schema: {type: string}}
        - {name: sheet, in: query, schema: {type: string}}
        - {name: encoding, in: query, schema: {type: string}}
        - {name: delimiter, in: query, schema: {type: string}}
        - {name: header, in: query, schema: {type: string}}
        - {name: units-row, in: query, schema: {type: string}}
        - {name: time-column, in: query, schema: {type: array, items: {type: string}}}
        - {name: time-format, in: query, schema: {type: string}}
        - {name: time-unit, in: query, schema: {type: string}}
        - {name: date-order, in: query, schema: {type: string}}
        - {name: series-column, in: query, schema: {type: array, items: {type: string}}}
        - {name: clock, in: query, schema: {type: string}}
        - {name: titles, in: query, schema: {type: string}}
        - {name: same-time, in: query, schema: {type: string}}
        - {name: quality-column, in: query, schema: {type: string}}
        - {name: good, in: query, schema: {type: array, items: {type: string}}}
        - {name: decimal, in: query, schema: {type: string}}
        - {name: number-column, in: query, schema: {type: array, items: {type: string}}}
        - {name: text-column, in: query, schema: {type: array, items: {type: string}}}
        - {name: missing, in: query, schema: {type: array, items: {type: string}}}
        - {name: treat-as, in: query, schema: {type: string}}
        - {name: skip-bad, in: query, schema: {type: boolean}}
      requestBody:
        content:
          '*/*': {}
      responses:
        '200':
          description: How the file is read, and what became of it.
          content:
            application/x-ndjson: {}
        default: {$ref: '#/components/responses/Error'}

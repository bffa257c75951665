paths:
  /api/v3/series/all:
    get:
      tags: [Series]
      summary: The series, by device and then resource
      description: With start or end, those whose first and last readings do not both lie to one side of the range.
      x-role: viewer
      parameters:
        - &device {$ref: '#/components/parameters/device'}
        - &label {$ref: '#/components/parameters/label'}
        - &labels {$ref: '#/components/parameters/labels'}
        - &resource {$ref: '#/components/parameters/resource'}
        - &start {$ref: '#/components/parameters/start'}
        - &end {$ref: '#/components/parameters/end'}
        - &timezone {$ref: '#/components/parameters/timezone'}
        - &search
          name: search
          in: query
          description: Words that must each occur, in any case, in the name of the device or of the resource.
          schema: {type: string}
        - &offset {name: offset, in: query, schema: {type: integer, format: int64, minimum: 0, default: 0}}
        - &cursor {$ref: '#/components/parameters/cursor'}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: -1, maximum: 10000, default: 10000}}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - &page {$ref: '#/components/schemas/Page'}
                  - required: [series]
                    properties:
                      series: {type: array, items: {$ref: '#/components/schemas/Series'}}
        default: &error {$ref: '#/components/responses/Error'}

  /api/v3/device/all:
    get:
      tags: [Series]
      summary: The devices by name, and whether each is online
      x-role: viewer
      parameters:
        - *device
        - *label
        - *labels
        - *search
        - {name: online, in: query, description: Only the devices in that state., schema: {type: boolean}}
        - *offset
        - *cursor
        - *limit
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                allOf:
                  - *page
                  - required: [devices]
                    properties:
                      devices: {type: array, items: {$ref: '#/components/schemas/Device'}}
        default: *error

  /api/v3/reading/latest:
    get:
      tags: [Series]
      summary: The newest reading of each series, by device and then resource
      description: After a clock has stepped back, it is the newest by the clock as it runs now.
      x-role: viewer
      parameters:
        - *device
        - *label
        - *labels
        - *resource
        - *start
        - *end
        - *timezone
        - *search
        - *offset
        - *cursor
        - *limit
        - {name: numeric, in: query, description: Write numbers without quotes., schema: {type: boolean, default: false}}
      responses:
        '200':
          description: A page, which ends early once it holds 16 MiB.
          content:
            application/json:
              schema:
                allOf:
                  - *page
                  - required: [readings]
                    properties:
                      readings: {type: array, items: {$ref: '#/components/schemas/Reading'}}
        default: *error

  /api/v3/aggregate:
    get:
      tags: [Series]
      summary: Functions of series, bucket by bucket
      description: >-
        Booleans count as 0 and 1. Flagged, NaN, null and text values are left out and counted. A series may have
        100,000 buckets, an answer 2,000,000 values, and percentiles 4,000,000 readings at once; more is a 400.
      x-role: viewer
      parameters:
        - *device
        - *label
        - *labels
        - *resource
        - *start
        - *end
        - *timezone
        - name: func
          in: query
          description: >-
            Separated by commas: count, skipped, min, max, sum, avg, first, last, stddev, median, p0 to p100 (such as p99.9),
            twavg, integral, increase, coverage, resets, starts, circavg, at. The default is avg, and with points it is min,max,avg,skipped.
          schema: {type: string, example: 'avg,max'}
        - name: interval
          in: query
          description: A length such as 500ms, 15m, 1d or 1w, or months and years such as 1mo and 1y. Absent means one bucket.
          schema: {type: string, example: 1m}
        - {name: shift, in: query, description: 'Moves the buckets later: 6h makes days start at 06:00.', schema: {type: string}}
        - name: points
          in: query
          description: In place of interval, for a chart. At most this many buckets, each timed by its first reading, and the gaps.
          schema: {type: integer, minimum: 2, maximum: 100000}
        - {name: combine, in: query, description: 'One series for each resource, across devices.', schema: {type: boolean, default: false}}
        - name: between
          in: query
          description: What twavg, integral and at assume between two readings.
          schema: {type: string, enum: [hold, linear], default: hold}
        - name: maxGap
          in: query
          description: The longest silence in which a value holds. Without it, the series' rhythm decides.
          schema: {type: string, example: 15m}
        - name: sampling
          in: query
          description: Overrules all that is known of how the series report.
          schema: {type: string, enum: [polled, on-change]}
        - {name: per, in: query, description: The unit of an integral's time. 1h turns kW into kWh., schema: {type: string, default: 1h}}
      responses:
        '200':
          description: The series that have readings in the range, by device and then resource.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [series]
                    properties:
                      series: {type: array, items: {$ref: '#/components/schemas/Aggregate'}}
        default: *error

components:
  parameters:
    label:
      name: label
      in: query
      description: Only the devices that have this label in core-metadata. Repeat it for those that have several.
      schema: {type: array, items: {type: string}}
    labels: {name: labels, in: query, description: 'The same, separated by commas.', schema: {type: string}}
    timezone:
      name: timezone
      in: query
      description: The zone of dates, of times without a zone, and of buckets.
      schema: {type: string, default: UTC, example: Europe/Berlin}
  schemas:
    Series:
      type: object
      additionalProperties: false
      required: [deviceName, resourceName, valueType, units, count, first, last, sampling, interval]
      properties:
        deviceName: &text {type: string}
        resourceName: *text
        valueType: *text
        units: *text
        count: &count {$ref: '#/components/schemas/Count'}
        rolledUp: {description: 'Expired readings that rollups stand for, if any. first and last take them in.', allOf: [*count]}
        first: &time {$ref: '#/components/schemas/Nanoseconds'}
        last: *time
        sampling: {type: string, enum: [polled, on-change], description: How it reports now.}
        interval: {type: integer, format: int64, description: The time between two polls in nanoseconds. 0 if it is not polled.}
        description: *text
        labels: &deviceLabels {type: array, items: *text, description: Those of the device in core-metadata.}
        minimum: {type: number}
        maximum: {type: number}
    Device:
      type: object
      additionalProperties: false
      required: [name, lastSeen, online, interval, count]
      properties:
        name: *text
        lastSeen: {description: 0 if it has never reported., allOf: [*time]}
        online: {type: boolean, description: 'It is not overdue, and is not locked, down or deleted.'}
        interval: {type: integer, format: int64, description: Its usual interval in nanoseconds. 0 if it has none.}
        count: {description: Its readings., allOf: [*count]}
        description: *text
        labels: *deviceLabels
        adminState: {type: string, enum: [LOCKED, UNLOCKED], description: Present if core-metadata has the device.}
        operatingState: {type: string, enum: [UP, DOWN]}
        deleted: {type: boolean, description: Present if core-metadata has deleted the device.}
    Spans:
      type: array
      maxItems: 1000
      items: {type: object, required: [start, end], properties: {start: *time, end: *time}}
    Aggregate:
      type: object
      required: [resourceName, valueType, units, skippedCount, time]
      properties:
        deviceName: {type: string, description: Absent with combine.}
        deviceCount: {type: integer, description: Only with combine.}
        resourceName: *text
        valueType: *text
        units: *text
        skippedCount: {description: The readings that were left out., allOf: [*count]}
        interval: {type: integer, format: int64, description: 'With points, the length of a bucket in nanoseconds.'}
        gapCount: *count
        gaps:
          description: The times in which no value held, or in which the service was not listening. With points, the silences to leave blank.
          allOf: [&spans {$ref: '#/components/schemas/Spans'}]
        glitchCount: *count
        glitches: {description: The readings of a counter that were passed over., allOf: [*spans]}
        resetCount: *count
        resetTimes: {description: 'When a counter restarted, or became another meter.', type: array, items: *time}
        rollups:
          description: Present if rollups stand for expired readings from start to end. interval is their coarsest, in nanoseconds.
          type: object
          required: [start, end, interval]
          properties: {start: *time, end: *time, interval: {type: integer, format: int64}}
        time:
          description: The starts of the buckets. Empty ones are left out, and so are those with only skipped readings, unless func has skipped.
          type: array
          items: *time
      additionalProperties:
        description: Under each function's name, a value for each time. null where it has none.
        type: array
        items: {type: number, nullable: true}

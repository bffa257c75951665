paths:
  /api/v3/rule:
    post:
      tags: [Rules]
      summary: Add a rule at the end of the list
      x-role: admin
      requestBody: &ruleBody
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Rule'}
      responses:
        '201': &rule {$ref: '#/components/responses/Rule'}
        '400': &refused {$ref: '#/components/responses/RuleRefused'}
        '409': &error {$ref: '#/components/responses/Error'}
        default: *error

  /api/v3/rule/all:
    get:
      tags: [Rules]
      summary: The rules in the order in which they run, with their counts
      x-role: viewer
      parameters:
        - {name: offset, in: query, schema: {type: integer, format: int64, minimum: 0, default: 0}}
        - {name: limit, in: query, description: '-1 means all.', schema: {type: integer, minimum: -1, default: -1}}
      responses:
        '200':
          description: The list.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Page'
                  - required: [rules]
                    properties:
                      rules: {type: array, items: {$ref: '#/components/schemas/Rule'}}
        '416': *error
        default: *error

  /api/v3/rule/name/{name}:
    parameters:
      - &name {name: name, in: path, required: true, schema: {type: string}}
    get:
      tags: [Rules]
      summary: One rule and its counts
      x-role: viewer
      responses: {'200': *rule, '404': *error, default: *error}
    put:
      tags: [Rules]
      summary: Replace a rule, which keeps its place and its counts
      x-role: admin
      requestBody: *ruleBody
      responses: {'200': *rule, '400': *refused, '404': *error, default: *error}
    delete:
      tags: [Rules]
      summary: Remove a rule
      x-role: admin
      responses:
        '200': &done {$ref: '#/components/responses/Done'}
        '404': *error
        default: *error

  /api/v3/rule/name/{name}/enable/{enabled}:
    put:
      tags: [Rules]
      summary: Switch a rule on or off
      x-role: admin
      parameters:
        - *name
        - {name: enabled, in: path, required: true, schema: {type: boolean}}
      responses: {'200': *rule, '400': *error, '404': *error, default: *error}

  /api/v3/rule/name/{name}/reset:
    post:
      tags: [Rules]
      summary: Set a rule's counts to zero
      x-role: operator
      parameters: [*name]
      responses: {'200': *done, '404': *error, default: *error}

  /api/v3/rule/reset:
    post:
      tags: [Rules]
      summary: Set the counts of all rules to zero
      x-role: operator
      responses: {'200': *done, default: *error}

  /api/v3/rule/reorder:
    post:
      tags: [Rules]
      summary: Put the rules in another order
      x-role: admin
      requestBody:
        required: true
        description: The name of every rule, once.
        content:
          application/json:
            schema:
              oneOf:
                - {type: object, required: [names], properties: {names: &names {type: array, items: {type: string}}}}
                - *names
      responses: {'200': *done, '400': *refused, default: *error}

  /api/v3/rule/dryrun:
    post:
      tags: [Rules]
      summary: Show what the rules would do to an event, step by step
      description: Previous values come from the store. Nothing is stored or counted.
      x-role: operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [event]
              properties:
                event: {type: object, description: 'An event, which may lack its ids and origins.'}
                rules: {type: array, description: Rules to run in place of the stored ones., items: {$ref: '#/components/schemas/Rule'}}
                rule:
                  description: A rule to run in place of the one of its name, or else last.
                  allOf: [$ref: '#/components/schemas/Rule']
      responses:
        '200':
          description: The steps, and what would become of each reading.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Reply'
                  - required: [steps, event, dropped, deadLettered]
                    properties:
                      steps: {type: array, items: {$ref: '#/components/schemas/RuleStep'}}
                      event: {type: object, description: 'The event as it would be stored. With no readings left, it would not be.'}
                      dropped: &readings {type: array, items: {$ref: '#/components/schemas/Reading'}}
                      deadLettered: *readings
        '400': *refused
        default: *error

components:
  responses:
    Rule:
      description: The rule as it stands.
      content:
        application/json:
          schema:
            allOf:
              - $ref: '#/components/schemas/Reply'
              - required: [rule]
                properties:
                  rule: {$ref: '#/components/schemas/Rule'}
    RuleRefused:
      description: The message names the cause. A fault in an expression also has its line and column, from 1.
      content:
        application/json:
          schema:
            allOf:
              - $ref: '#/components/schemas/Reply'
              - required: [message]
                properties:
                  field: {type: string, example: set.value}
                  line: {type: integer}
                  column: {type: integer}
  schemas:
    Rule:
      type: object
      additionalProperties: false
      required: [name]
      example: {name: plausible, resource: humidity, check: value >= 0 && value <= 100, onFail: flag}
      properties:
        name: {type: string, maxLength: 100}
        description: {type: string}
        enabled: {type: boolean, default: true}
        device: &pattern {type: string, description: 'A name in which * stands for any text. Absent means all.'}
        profile: *pattern
        resource: *pattern
        when: {type: string, description: 'An expression. Where it is false, the rule does not match.'}
        schema: {description: A JSON Schema (2020-12 or draft 7) that the value must fit.}
        check: {type: string, description: An expression that must be true.}
        onFail: {type: string, enum: [flag, drop, deadletter], description: 'flag, unless given.'}
        set: {$ref: '#/components/schemas/RuleTransform'}
        derive: {$ref: '#/components/schemas/RuleTransform'}
        counts:
          description: Ignored when sent.
          allOf: [$ref: '#/components/schemas/RuleCounts']
    RuleTransform:
      type: object
      additionalProperties: false
      description: Each field but valueType is an expression, so text goes in single quotes. derive needs resource and value.
      properties:
        value: {type: string}
        valueType: {type: string, example: Float64}
        units: {type: string, example: "'C'"}
        resource: {type: string}
        origin: {type: string}
        tags: {type: object, additionalProperties: {type: string}}
    RuleCounts:
      type: object
      description: Readings since the start or a reset. matched is the sum of the other three.
      required: [matched, passed, failed, errors]
      properties:
        matched: &count {$ref: '#/components/schemas/Count'}
        passed: *count
        failed: *count
        errors: *count
        lastError: {type: string}
    RulesStatus:
      allOf:
        - $ref: '#/components/schemas/RuleCounts'
        - required: [count, enabled]
          properties: {count: *count, enabled: *count}
    RuleStep:
      type: object
      additionalProperties: false
      required: [rule, reading, result, action, message, before, after]
      properties:
        rule: {type: string}
        reading: {type: integer, description: 'The place in the event, from 0. Derived readings come last.'}
        result: {type: string, enum: [passed, failed, error, skipped]}
        action: {type: string, enum: [none, flag, drop, deadletter, set, derive]}
        message: {type: string}
        before: {$ref: '#/components/schemas/Reading'}
        after:
          description: For derive, the new reading.
          allOf: [$ref: '#/components/schemas/Reading']

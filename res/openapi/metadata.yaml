components:
  schemas:
    MetadataStatus:
      description: How up to date our copy of core-metadata is.
      type: object
      required: [following, live, systemEvents, devices, deletedDevices, profiles]
      properties:
        following: {type: boolean, description: False if there is no core-metadata to ask.}
        url: {type: string}
        lastSync: {type: integer, format: int64, description: 'When the last good sync began, in nanoseconds.'}
        error: {type: string, description: Why the latest sync failed.}
        live: {type: boolean, description: Whether system events are subscribed to.}
        busError: {type: string, description: Why they are not.}
        systemEvents: &count {$ref: '#/components/schemas/Count'}
        saveError: {type: string, description: Why the copy in the store is behind.}
        devices: *count
        deletedDevices: *count
        profiles: *count
        problems:
          description: Up to 20 devices, profiles or auto events that the last good sync could not use.
          type: array
          items: {type: string}
    Status:
      properties:
        metadata: {$ref: '#/components/schemas/MetadataStatus'}

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clickhousebackups.hearth-operator.github.io
spec:
  group: hearth-operator.github.io
  names:
    kind: ClickHouseBackup
    listKind: ClickHouseBackupList
    plural: clickhousebackups
    shortNames:
    - chb
    singular: clickhousebackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.installation
      name: installation
      type: string
    - jsonPath: .status.phase
      name: phase
      type: string
    - jsonPath: .status.reason
      name: reason
      type: string
    - jsonPath: .status.size
      name: size
      type: string
    - jsonPath: .status.duration
      name: duration
      type: string
    - jsonPath: .spec.base
      name: base
      type: string
    - jsonPath: .status.location
      name: location
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: ClickHouseBackup is one backup of a ClickHouseInstallation.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: What is backed up, and where to. Neither can be changed.
            properties:
              base:
                description: 'Makes it incremental: the name of an earlier backup
                  under the same prefix. Its resource need not exist.'
                maxLength: 253
                type: string
              databases:
                description: Whole databases. With neither these nor tables, everything
                  is taken.
                items:
                  maxLength: 255
                  type: string
                maxItems: 1000
                type: array
              deletionPolicy:
                description: 'Whether deleting a ClickHouseBackup deletes its stored
                  data: Retain (default) or Delete.'
                enum:
                - Retain
                - Delete
                type: string
              installation:
                description: The ClickHouseInstallation, in this namespace.
                maxLength: 253
                type: string
              maxBandwidth:
                anyOf:
                - type: integer
                - type: string
                description: 'Bytes per second that each shard may read, such as 100Mi.
                  Default: no limit.'
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
              s3:
                description: Where backups are stored.
                properties:
                  bucket:
                    description: The bucket, which must exist.
                    maxLength: 63
                    type: string
                  credentialsSecret:
                    description: The Secret, in this namespace, that holds the access
                      key.
                    properties:
                      accessKeyIDKey:
                        description: 'The key of the access key''s ID. Default: AWS_ACCESS_KEY_ID.'
                        maxLength: 253
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        type: string
                      secretAccessKeyKey:
                        description: 'The key of the secret. Default: AWS_SECRET_ACCESS_KEY.'
                        maxLength: 253
                        type: string
                    required:
                    - name
                    type: object
                  endpoint:
                    description: The store's address, without the bucket, such as
                      https://s3.eu-west-1.amazonaws.com. The servers and the operator
                      must both reach it.
                    maxLength: 300
                    type: string
                    x-kubernetes-validations:
                    - message: write http:// or https:// and a host, with no path
                        and no credentials
                      rule: self.matches('^https?://[^/@?# ]+/?$')
                  podIdentity:
                    description: Uses the identity of the servers' pods, such as an
                      IAM role for their service account.
                    type: boolean
                  prefix:
                    description: The folder in the bucket. Each backup gets a folder
                      of its own name in it.
                    maxLength: 300
                    type: string
                  virtualHosted:
                    description: Puts the bucket in the host name rather than the
                      path, for stores that demand it.
                    type: boolean
                required:
                - bucket
                - endpoint
                type: object
                x-kubernetes-validations:
                - message: 'give either credentialsSecret or podIdentity: true'
                  rule: has(self.credentialsSecret) != (has(self.podIdentity) && self.podIdentity)
              tables:
                description: Single tables, views and dictionaries, besides those
                  databases.
                items:
                  description: Table names a table, a view or a dictionary, without
                    quotes.
                  properties:
                    database:
                      description: Its database.
                      maxLength: 255
                      type: string
                    name:
                      description: Its name.
                      maxLength: 255
                      type: string
                  required:
                  - database
                  - name
                  type: object
                maxItems: 1000
                type: array
              timeout:
                description: 'How long a backup may wait to begin, and then how long
                  it may run. Default: 24h.'
                maxLength: 32
                pattern: ^([0-9]{1,4}w)?([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,7}s)?$
                type: string
            required:
            - installation
            - s3
            type: object
            x-kubernetes-validations:
            - message: installation and base cannot be changed; make another backup
              rule: 'self.installation == oldSelf.installation && (has(self.base)
                ? has(oldSelf.base) && self.base == oldSelf.base : !has(oldSelf.base))'
            - message: databases and tables cannot be changed; make another backup
              rule: '(has(self.databases) ? has(oldSelf.databases) && self.databases
                == oldSelf.databases : !has(oldSelf.databases)) && (has(self.tables)
                ? has(oldSelf.tables) && self.tables == oldSelf.tables : !has(oldSelf.tables))'
            - message: s3.bucket and s3.prefix cannot be changed; make another backup
              rule: 'self.s3.bucket == oldSelf.s3.bucket && (has(self.s3.prefix) ?
                has(oldSelf.s3.prefix) && self.s3.prefix == oldSelf.s3.prefix : !has(oldSelf.s3.prefix))'
          status:
            default:
              observedGeneration: -1
            description: How far it has got.
            properties:
              bytes:
                description: Bytes written to the bucket or read from it so far.
                format: int64
                type: integer
              conditions:
                description: Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              depth:
                description: How many earlier backups a restore of it needs; 0 for
                  a full one.
                type: integer
              duration:
                description: The time between those two.
                type: string
              finishedAt:
                description: When it was seen to end.
                format: date-time
                type: string
              location:
                description: The address of its folder.
                type: string
              message:
                description: The same in a sentence, with what to do about it.
                type: string
              observedGeneration:
                default: -1
                description: The generation of the spec that this status describes;
                  -1 until an operator has seen it.
                format: int64
                type: integer
              operator:
                description: The operator that manages this resource, as namespace/name.
                type: string
              phase:
                description: Pending, Running, Completed or Failed.
                type: string
              reason:
                description: The present state, or the cause of a wait or a failure,
                  in one word.
                type: string
              shards:
                description: The result of each shard, in the order of the layout.
                items:
                  description: ShardBackup is the state of one shard's backup.
                  properties:
                    attempt:
                      description: Counts from 1. Each attempt has a folder of its
                        own.
                      type: integer
                    bytes:
                      description: Bytes written to the bucket or read from it so
                        far.
                      format: int64
                      type: integer
                    cluster:
                      description: The shard's cluster.
                      type: string
                    container:
                      description: That replica's container, by which a restart is
                        noticed.
                      type: string
                    duration:
                      description: The time between those two.
                      type: string
                    finishedAt:
                      description: When it was seen to end.
                      format: date-time
                      type: string
                    host:
                      description: The replica that it is taken from.
                      type: string
                    incremental:
                      description: Whether it stores only what the base lacks.
                      type: boolean
                    message:
                      description: What it waits for, or why the last attempt failed.
                      type: string
                    phase:
                      description: Pending, Running, Completed or Failed.
                      type: string
                    shard:
                      description: The shard's name.
                      type: string
                    size:
                      description: The same for people to read.
                      type: string
                    startedAt:
                      description: When it passed its checks and began.
                      format: date-time
                      type: string
                    version:
                      description: That replica's version.
                      type: string
                  type: object
                type: array
              size:
                description: The same for people to read.
                type: string
              startedAt:
                description: When it passed its checks and began.
                format: date-time
                type: string
              warnings:
                description: What it does not hold, although one might expect it to.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

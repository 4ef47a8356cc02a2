---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clickhouserestores.hearth-operator.github.io
spec:
  group: hearth-operator.github.io
  names:
    kind: ClickHouseRestore
    listKind: ClickHouseRestoreList
    plural: clickhouserestores
    shortNames:
    - chr
    singular: clickhouserestore
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.installation
      name: installation
      type: string
    - jsonPath: .spec.backup
      name: backup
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
    - jsonPath: .metadata.creationTimestamp
      name: age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: ClickHouseRestore is one restore of a backup into a ClickHouseInstallation.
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
            description: What is restored, and where to. It cannot be changed.
            properties:
              allowNonEmptyTables:
                description: Adds the backup's rows to tables that hold some already.
                  Rows that are in both are then there twice.
                type: boolean
              backup:
                description: The backup's name, which is that of its folder.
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
              installation:
                description: The ClickHouseInstallation to restore into, in this namespace.
                maxLength: 253
                type: string
              s3:
                description: 'Where that folder is. Default: where the ClickHouseBackup
                  of that name says.'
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
                description: 'How long it may wait to begin, and then how long it
                  may run. Default: 24h.'
                maxLength: 32
                pattern: ^([0-9]{1,4}w)?([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,7}s)?$
                type: string
            required:
            - backup
            - installation
            type: object
            x-kubernetes-validations:
            - message: a restore cannot be changed; make another
              rule: self == oldSelf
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
              duration:
                description: The time between those two.
                type: string
              finishedAt:
                description: When it was seen to end.
                format: date-time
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
              s3:
                description: Where the backup is read from.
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
              sequential:
                description: Whether shards begin one after the other, since they
                  share objects through Keeper.
                type: boolean
              shards:
                description: The result of each shard, in the order of the layout.
                items:
                  description: ShardRestore is the state of one shard's restore.
                  properties:
                    bytes:
                      description: Bytes written to the bucket or read from it so
                        far.
                      format: int64
                      type: integer
                    cluster:
                      description: The shard's cluster.
                      type: string
                    duration:
                      description: The time between those two.
                      type: string
                    finishedAt:
                      description: When it was seen to end.
                      format: date-time
                      type: string
                    hosts:
                      description: Its replicas. The first reads the backup, and the
                        others follow it.
                      items:
                        description: HostRestore is the state of one replica's restore.
                        properties:
                          attempt:
                            description: Counts from 1 within the step.
                            type: integer
                          begun:
                            description: Whether the server is known to have taken
                              the attempt.
                            type: boolean
                          bytes:
                            description: Bytes read from the bucket.
                            format: int64
                            type: integer
                          name:
                            description: Name of its StatefulSet.
                            type: string
                          serverStart:
                            description: When the server had started, as the attempt
                              began. A restart is noticed by it.
                            format: int64
                            type: integer
                          step:
                            description: Schema, Structure, Data, Replication or Done.
                            type: string
                        type: object
                      type: array
                    message:
                      description: What it waits for, or why it failed.
                      type: string
                    phase:
                      description: Pending, Running, Completed or Failed.
                      type: string
                    shard:
                      description: The shard's name.
                      type: string
                    shared:
                      description: Tables that replicate across shards, and get their
                        rows from an earlier one.
                      items:
                        description: Table names a table, a view or a dictionary,
                          without quotes.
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
                      type: array
                    size:
                      description: The same for people to read.
                      type: string
                    startedAt:
                      description: When it passed its checks and began.
                      format: date-time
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
                description: What deserves a look afterwards.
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

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clickhouseinstallations.clickhouse.altinity.com
spec:
  group: clickhouse.altinity.com
  names:
    kind: ClickHouseInstallation
    listKind: ClickHouseInstallationList
    plural: clickhouseinstallations
    shortNames:
    - chi
    singular: clickhouseinstallation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.chop-version
      name: version
      priority: 1
      type: string
    - jsonPath: .status.clusters
      name: clusters
      type: integer
    - jsonPath: .status.shards
      name: shards
      priority: 1
      type: integer
    - jsonPath: .status.hosts
      name: hosts
      type: integer
    - jsonPath: .status.taskID
      name: taskID
      priority: 1
      type: string
    - jsonPath: .status.status
      name: status
      type: string
    - jsonPath: .status.hostsCompleted
      name: hosts-completed
      type: integer
    - jsonPath: .status.hostsUpdated
      name: hosts-updated
      priority: 1
      type: integer
    - jsonPath: .status.hostsAdded
      name: hosts-added
      priority: 1
      type: integer
    - jsonPath: .status.hostsDeleted
      name: hosts-deleted
      priority: 1
      type: integer
    - jsonPath: .status.endpoint
      name: endpoint
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: age
      type: date
    - jsonPath: .spec.suspend
      name: suspend
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: reason
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: ClickHouseInstallation describes one or more ClickHouse clusters.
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
            description: What is wanted.
            properties:
              configuration:
                description: Clusters and server configuration.
                properties:
                  clusters:
                    description: 'The clusters. Default: one named cluster, with one
                      host.'
                    items:
                      description: Cluster is a grid of ClickHouse hosts.
                      properties:
                        files:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: Extra conf.d files for the hosts at this level.
                          type: object
                        insecure:
                          description: 'Opens the plain ports. Default: yes.'
                          x-kubernetes-preserve-unknown-fields: true
                        layout:
                          description: Shards and replicas.
                          properties:
                            replicas:
                              description: The grid by replica.
                              items:
                                description: Replica is one column of the grid.
                                properties:
                                  files:
                                    additionalProperties:
                                      x-kubernetes-preserve-unknown-fields: true
                                    description: Extra conf.d files for the hosts
                                      at this level.
                                    type: object
                                  name:
                                    description: 'Name of the replica. Default: its
                                      index.'
                                    x-kubernetes-int-or-string: true
                                  settings:
                                    additionalProperties:
                                      x-kubernetes-preserve-unknown-fields: true
                                    description: Server settings for the hosts at
                                      this level.
                                    type: object
                                  shards:
                                    description: The hosts of this replica.
                                    items:
                                      description: 'Host is one server: a StatefulSet
                                        with a single pod.'
                                      properties:
                                        files:
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                          description: Extra conf.d files for the
                                            hosts at this level.
                                          type: object
                                        httpPort:
                                          description: 'ClickHouse''s HTTP port. Default:
                                            8123.'
                                          x-kubernetes-int-or-string: true
                                        httpsPort:
                                          description: 'ClickHouse''s HTTPS port.
                                            Default: 8443.'
                                          x-kubernetes-int-or-string: true
                                        insecure:
                                          description: Opens the plain ports.
                                          x-kubernetes-preserve-unknown-fields: true
                                        interserverHTTPPort:
                                          description: 'ClickHouse''s replication
                                            port. Default: 9009.'
                                          x-kubernetes-int-or-string: true
                                        name:
                                          description: 'Name of the host. Default:
                                            shard-replica.'
                                          x-kubernetes-int-or-string: true
                                        raftPort:
                                          description: 'Keeper''s Raft port. Default:
                                            9444.'
                                          x-kubernetes-int-or-string: true
                                        secure:
                                          description: Opens the TLS ports.
                                          x-kubernetes-preserve-unknown-fields: true
                                        settings:
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                          description: Server settings for the hosts
                                            at this level.
                                          type: object
                                        tcpPort:
                                          description: 'ClickHouse''s native port.
                                            Default: 9000.'
                                          x-kubernetes-int-or-string: true
                                        templates:
                                          description: Templates for the hosts at
                                            this level.
                                          properties:
                                            clusterServiceTemplate:
                                              description: Template of a Service for
                                                each cluster.
                                              type: string
                                            dataVolumeClaimTemplate:
                                              description: Claim template for the
                                                data directory.
                                              type: string
                                            hostTemplate:
                                              description: Host template.
                                              type: string
                                            logVolumeClaimTemplate:
                                              description: Claim template for the
                                                log directory.
                                              type: string
                                            podTemplate:
                                              description: Pod template.
                                              type: string
                                            replicaServiceTemplate:
                                              description: Template of each host's
                                                Service.
                                              type: string
                                            serviceTemplate:
                                              description: Template of the installation-wide
                                                Service. Read from defaults only.
                                              type: string
                                            serviceTemplates:
                                              description: Templates of further installation-wide
                                                Services. Read from defaults only.
                                              items:
                                                type: string
                                              type: array
                                            shardServiceTemplate:
                                              description: Template of a Service for
                                                each shard.
                                              type: string
                                            volumeClaimTemplate:
                                              description: Older name of dataVolumeClaimTemplate.
                                              type: string
                                          type: object
                                        tlsPort:
                                          description: 'ClickHouse''s native TLS port.
                                            Default: 9440.'
                                          x-kubernetes-int-or-string: true
                                        zkPort:
                                          description: 'Keeper''s client port. Default:
                                            2181.'
                                          x-kubernetes-int-or-string: true
                                      type: object
                                    type: array
                                  shardsCount:
                                    description: Least number of shards.
                                    x-kubernetes-int-or-string: true
                                  templates:
                                    description: Templates for the hosts at this level.
                                    properties:
                                      clusterServiceTemplate:
                                        description: Template of a Service for each
                                          cluster.
                                        type: string
                                      dataVolumeClaimTemplate:
                                        description: Claim template for the data directory.
                                        type: string
                                      hostTemplate:
                                        description: Host template.
                                        type: string
                                      logVolumeClaimTemplate:
                                        description: Claim template for the log directory.
                                        type: string
                                      podTemplate:
                                        description: Pod template.
                                        type: string
                                      replicaServiceTemplate:
                                        description: Template of each host's Service.
                                        type: string
                                      serviceTemplate:
                                        description: Template of the installation-wide
                                          Service. Read from defaults only.
                                        type: string
                                      serviceTemplates:
                                        description: Templates of further installation-wide
                                          Services. Read from defaults only.
                                        items:
                                          type: string
                                        type: array
                                      shardServiceTemplate:
                                        description: Template of a Service for each
                                          shard.
                                        type: string
                                      volumeClaimTemplate:
                                        description: Older name of dataVolumeClaimTemplate.
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicasCount:
                              description: 'Number of replicas in each shard. Default:
                                1.'
                              x-kubernetes-int-or-string: true
                            shards:
                              description: The grid by shard.
                              items:
                                description: Shard is one row of the grid.
                                properties:
                                  definitionType:
                                    description: Has no effect.
                                    type: string
                                  files:
                                    additionalProperties:
                                      x-kubernetes-preserve-unknown-fields: true
                                    description: Extra conf.d files for the hosts
                                      at this level.
                                    type: object
                                  internalReplication:
                                    description: 'Leaves copying to replicated tables.
                                      Default: yes with more than one host.'
                                    x-kubernetes-preserve-unknown-fields: true
                                  name:
                                    description: 'Name of the shard and value of the
                                      shard macro. Default: its index.'
                                    x-kubernetes-int-or-string: true
                                  replicas:
                                    description: The hosts of this shard.
                                    items:
                                      description: 'Host is one server: a StatefulSet
                                        with a single pod.'
                                      properties:
                                        files:
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                          description: Extra conf.d files for the
                                            hosts at this level.
                                          type: object
                                        httpPort:
                                          description: 'ClickHouse''s HTTP port. Default:
                                            8123.'
                                          x-kubernetes-int-or-string: true
                                        httpsPort:
                                          description: 'ClickHouse''s HTTPS port.
                                            Default: 8443.'
                                          x-kubernetes-int-or-string: true
                                        insecure:
                                          description: Opens the plain ports.
                                          x-kubernetes-preserve-unknown-fields: true
                                        interserverHTTPPort:
                                          description: 'ClickHouse''s replication
                                            port. Default: 9009.'
                                          x-kubernetes-int-or-string: true
                                        name:
                                          description: 'Name of the host. Default:
                                            shard-replica.'
                                          x-kubernetes-int-or-string: true
                                        raftPort:
                                          description: 'Keeper''s Raft port. Default:
                                            9444.'
                                          x-kubernetes-int-or-string: true
                                        secure:
                                          description: Opens the TLS ports.
                                          x-kubernetes-preserve-unknown-fields: true
                                        settings:
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                          description: Server settings for the hosts
                                            at this level.
                                          type: object
                                        tcpPort:
                                          description: 'ClickHouse''s native port.
                                            Default: 9000.'
                                          x-kubernetes-int-or-string: true
                                        templates:
                                          description: Templates for the hosts at
                                            this level.
                                          properties:
                                            clusterServiceTemplate:
                                              description: Template of a Service for
                                                each cluster.
                                              type: string
                                            dataVolumeClaimTemplate:
                                              description: Claim template for the
                                                data directory.
                                              type: string
                                            hostTemplate:
                                              description: Host template.
                                              type: string
                                            logVolumeClaimTemplate:
                                              description: Claim template for the
                                                log directory.
                                              type: string
                                            podTemplate:
                                              description: Pod template.
                                              type: string
                                            replicaServiceTemplate:
                                              description: Template of each host's
                                                Service.
                                              type: string
                                            serviceTemplate:
                                              description: Template of the installation-wide
                                                Service. Read from defaults only.
                                              type: string
                                            serviceTemplates:
                                              description: Templates of further installation-wide
                                                Services. Read from defaults only.
                                              items:
                                                type: string
                                              type: array
                                            shardServiceTemplate:
                                              description: Template of a Service for
                                                each shard.
                                              type: string
                                            volumeClaimTemplate:
                                              description: Older name of dataVolumeClaimTemplate.
                                              type: string
                                          type: object
                                        tlsPort:
                                          description: 'ClickHouse''s native TLS port.
                                            Default: 9440.'
                                          x-kubernetes-int-or-string: true
                                        zkPort:
                                          description: 'Keeper''s client port. Default:
                                            2181.'
                                          x-kubernetes-int-or-string: true
                                      type: object
                                    type: array
                                  replicasCount:
                                    description: Number of hosts in this shard.
                                    x-kubernetes-int-or-string: true
                                  settings:
                                    additionalProperties:
                                      x-kubernetes-preserve-unknown-fields: true
                                    description: Server settings for the hosts at
                                      this level.
                                    type: object
                                  templates:
                                    description: Templates for the hosts at this level.
                                    properties:
                                      clusterServiceTemplate:
                                        description: Template of a Service for each
                                          cluster.
                                        type: string
                                      dataVolumeClaimTemplate:
                                        description: Claim template for the data directory.
                                        type: string
                                      hostTemplate:
                                        description: Host template.
                                        type: string
                                      logVolumeClaimTemplate:
                                        description: Claim template for the log directory.
                                        type: string
                                      podTemplate:
                                        description: Pod template.
                                        type: string
                                      replicaServiceTemplate:
                                        description: Template of each host's Service.
                                        type: string
                                      serviceTemplate:
                                        description: Template of the installation-wide
                                          Service. Read from defaults only.
                                        type: string
                                      serviceTemplates:
                                        description: Templates of further installation-wide
                                          Services. Read from defaults only.
                                        items:
                                          type: string
                                        type: array
                                      shardServiceTemplate:
                                        description: Template of a Service for each
                                          shard.
                                        type: string
                                      volumeClaimTemplate:
                                        description: Older name of dataVolumeClaimTemplate.
                                        type: string
                                    type: object
                                  weight:
                                    description: Share of distributed inserts.
                                    x-kubernetes-int-or-string: true
                                type: object
                              type: array
                            shardsCount:
                              description: 'Number of shards. Default: 1.'
                              x-kubernetes-int-or-string: true
                          type: object
                        name:
                          description: 'Name of the cluster and part of its objects''
                            names: up to 15 letters, digits and dashes.'
                          x-kubernetes-int-or-string: true
                        pdbManaged:
                          description: 'Keeps PodDisruptionBudgets for this cluster.
                            Default: yes.'
                          x-kubernetes-preserve-unknown-fields: true
                        pdbMaxUnavailable:
                          description: How many hosts of a shard, or members of a
                            Keeper, may be evicted at once.
                          x-kubernetes-int-or-string: true
                        reconcile:
                          description: How changes to this cluster are carried out.
                          properties:
                            hooks:
                              description: Hooks of this cluster, run after the inherited
                                ones.
                              properties:
                                post:
                                  description: Run after.
                                  items:
                                    description: Hook is something to run at an event.
                                      It may run more than once.
                                    properties:
                                      events:
                                        description: Events at which it runs.
                                        items:
                                          type: string
                                        type: array
                                      failurePolicy:
                                        description: Fail (the default) holds the
                                          change back until the hook succeeds; Ignore
                                          goes on.
                                        type: string
                                      http:
                                        description: Accepted with a warning; not
                                          run.
                                        properties:
                                          method:
                                            description: Its method.
                                            type: string
                                          url:
                                            description: Where to send it.
                                            type: string
                                        type: object
                                      shell:
                                        description: Accepted with a warning; not
                                          run.
                                        properties:
                                          command:
                                            description: The command and its arguments.
                                            items:
                                              type: string
                                            type: array
                                          container:
                                            description: The container to run it in.
                                            type: string
                                        type: object
                                      sql:
                                        description: Statements to run.
                                        properties:
                                          queries:
                                            description: The statements, in order.
                                            items:
                                              type: string
                                            type: array
                                        type: object
                                      target:
                                        description: 'Where a cluster''s hook runs:
                                          FirstHost (the default), AllHosts or AllShards.'
                                        type: string
                                    required:
                                    - events
                                    type: object
                                  type: array
                                pre:
                                  description: Run before.
                                  items:
                                    description: Hook is something to run at an event.
                                      It may run more than once.
                                    properties:
                                      events:
                                        description: Events at which it runs.
                                        items:
                                          type: string
                                        type: array
                                      failurePolicy:
                                        description: Fail (the default) holds the
                                          change back until the hook succeeds; Ignore
                                          goes on.
                                        type: string
                                      http:
                                        description: Accepted with a warning; not
                                          run.
                                        properties:
                                          method:
                                            description: Its method.
                                            type: string
                                          url:
                                            description: Where to send it.
                                            type: string
                                        type: object
                                      shell:
                                        description: Accepted with a warning; not
                                          run.
                                        properties:
                                          command:
                                            description: The command and its arguments.
                                            items:
                                              type: string
                                            type: array
                                          container:
                                            description: The container to run it in.
                                            type: string
                                        type: object
                                      sql:
                                        description: Statements to run.
                                        properties:
                                          queries:
                                            description: The statements, in order.
                                            items:
                                              type: string
                                            type: array
                                        type: object
                                      target:
                                        description: 'Where a cluster''s hook runs:
                                          FirstHost (the default), AllHosts or AllShards.'
                                        type: string
                                    required:
                                    - events
                                    type: object
                                  type: array
                              type: object
                            host:
                              description: Waits, clean-up and hooks of each host.
                              properties:
                                drop:
                                  description: What is removed from Keeper.
                                  properties:
                                    replicas:
                                      description: When a replica's entries are removed.
                                      properties:
                                        active:
                                          description: 'Even while Keeper reports
                                            it active. Default: no.'
                                          x-kubernetes-preserve-unknown-fields: true
                                        onDelete:
                                          description: 'When the replica is removed.
                                            Default: yes.'
                                          x-kubernetes-preserve-unknown-fields: true
                                        onLostVolume:
                                          description: 'When it lost its volume. Default:
                                            yes.'
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                                hooks:
                                  description: |-
                                    Hooks for the events Any, HostCreate, HostUpdate, HostStart, HostStop, HostConfigRestart,
                                    HostRollout, HostShutdown and HostDelete.
                                  properties:
                                    post:
                                      description: Run after.
                                      items:
                                        description: Hook is something to run at an
                                          event. It may run more than once.
                                        properties:
                                          events:
                                            description: Events at which it runs.
                                            items:
                                              type: string
                                            type: array
                                          failurePolicy:
                                            description: Fail (the default) holds
                                              the change back until the hook succeeds;
                                              Ignore goes on.
                                            type: string
                                          http:
                                            description: Accepted with a warning;
                                              not run.
                                            properties:
                                              method:
                                                description: Its method.
                                                type: string
                                              url:
                                                description: Where to send it.
                                                type: string
                                            type: object
                                          shell:
                                            description: Accepted with a warning;
                                              not run.
                                            properties:
                                              command:
                                                description: The command and its arguments.
                                                items:
                                                  type: string
                                                type: array
                                              container:
                                                description: The container to run
                                                  it in.
                                                type: string
                                            type: object
                                          sql:
                                            description: Statements to run.
                                            properties:
                                              queries:
                                                description: The statements, in order.
                                                items:
                                                  type: string
                                                type: array
                                            type: object
                                          target:
                                            description: 'Where a cluster''s hook
                                              runs: FirstHost (the default), AllHosts
                                              or AllShards.'
                                            type: string
                                        required:
                                        - events
                                        type: object
                                      type: array
                                    pre:
                                      description: Run before.
                                      items:
                                        description: Hook is something to run at an
                                          event. It may run more than once.
                                        properties:
                                          events:
                                            description: Events at which it runs.
                                            items:
                                              type: string
                                            type: array
                                          failurePolicy:
                                            description: Fail (the default) holds
                                              the change back until the hook succeeds;
                                              Ignore goes on.
                                            type: string
                                          http:
                                            description: Accepted with a warning;
                                              not run.
                                            properties:
                                              method:
                                                description: Its method.
                                                type: string
                                              url:
                                                description: Where to send it.
                                                type: string
                                            type: object
                                          shell:
                                            description: Accepted with a warning;
                                              not run.
                                            properties:
                                              command:
                                                description: The command and its arguments.
                                                items:
                                                  type: string
                                                type: array
                                              container:
                                                description: The container to run
                                                  it in.
                                                type: string
                                            type: object
                                          sql:
                                            description: Statements to run.
                                            properties:
                                              queries:
                                                description: The statements, in order.
                                                items:
                                                  type: string
                                                type: array
                                            type: object
                                          target:
                                            description: 'Where a cluster''s hook
                                              runs: FirstHost (the default), AllHosts
                                              or AllShards.'
                                            type: string
                                        required:
                                        - events
                                        type: object
                                      type: array
                                  type: object
                                wait:
                                  description: What a host's restart waits for.
                                  properties:
                                    backupTimeout:
                                      description: 'Seconds, from its start, for which
                                        a running backup or restore is waited for.
                                        Default: 3600.'
                                      x-kubernetes-int-or-string: true
                                    exclude:
                                      description: 'Waits until new queries stop arriving,
                                        for 30 seconds at most. Default: yes.'
                                      x-kubernetes-preserve-unknown-fields: true
                                    include:
                                      description: 'Waits until every peer routes
                                        to the host again before the next one leaves.
                                        Default: no.'
                                      x-kubernetes-preserve-unknown-fields: true
                                    probes:
                                      description: Which probes must pass before a
                                        host takes clients.
                                      properties:
                                        readiness:
                                          description: 'The readiness probe. Default:
                                            yes.'
                                          x-kubernetes-preserve-unknown-fields: true
                                        startup:
                                          description: The startup probe. It is always
                                            added and waited for.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    queries:
                                      description: 'Waits for running queries. Default:
                                        yes.'
                                      x-kubernetes-preserve-unknown-fields: true
                                    replicas:
                                      description: Which hosts catch up before they
                                        take clients.
                                      properties:
                                        all:
                                          description: 'Restarted hosts do. Default:
                                            yes.'
                                          x-kubernetes-preserve-unknown-fields: true
                                        delay:
                                          description: 'Lag, in seconds, that counts
                                            as caught up. Default: 10.'
                                          x-kubernetes-int-or-string: true
                                        new:
                                          description: 'New hosts do. Default: yes.'
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                              type: object
                            runtime:
                              description: How many shards are rolled at once.
                              properties:
                                reconcileShardsMaxConcurrencyPercent:
                                  description: 'As a share of the cluster''s shards.
                                    Default: 50.'
                                  x-kubernetes-int-or-string: true
                                reconcileShardsThreadsNumber:
                                  description: 'As a number. Default: 5.'
                                  x-kubernetes-int-or-string: true
                              type: object
                            statefulSet:
                              description: What happens when a host does not come
                                up.
                              properties:
                                create:
                                  description: For a new host.
                                  properties:
                                    onFailure:
                                      description: abort, delete or ignore. A new
                                        host that fails is always kept and reported.
                                      type: string
                                  type: object
                                recreate:
                                  description: For a host whose StatefulSet must be
                                    made anew.
                                  properties:
                                    onDataLoss:
                                      description: 'After a host lost its volume:
                                        recreate (the default) or abort.'
                                      type: string
                                    onUpdateFailure:
                                      description: 'When a field that Kubernetes cannot
                                        update changes: recreate (the default) or
                                        abort.'
                                      type: string
                                  type: object
                                update:
                                  description: For a changed host.
                                  properties:
                                    onFailure:
                                      description: |-
                                        abort (the default) stops at the failed host, rollback also puts it back as it was, and
                                        ignore goes on with other shards.
                                      type: string
                                    pollInterval:
                                      description: 'Has no effect: the operator is
                                        woken by events.'
                                      x-kubernetes-int-or-string: true
                                    timeout:
                                      description: 'Longest wait, in seconds, for
                                        running queries before a restart. Default:
                                        300.'
                                      x-kubernetes-int-or-string: true
                                  type: object
                              type: object
                          type: object
                        schemaPolicy:
                          description: Which schema new hosts receive.
                          properties:
                            replica:
                              description: 'For a new replica: All (the default) or
                                None.'
                              type: string
                            shard:
                              description: 'For a new shard: All (the default), DistributedTablesOnly
                                or None.'
                              type: string
                          type: object
                        secret:
                          description: The secret with which hosts authenticate distributed
                            queries to each other.
                          properties:
                            auto:
                              description: Lets the operator generate one.
                              x-kubernetes-preserve-unknown-fields: true
                            value:
                              description: The secret itself.
                              x-kubernetes-int-or-string: true
                            valueFrom:
                              description: A key of a Secret in this namespace.
                              properties:
                                secretKeyRef:
                                  description: The Secret and key to read.
                                  properties:
                                    key:
                                      description: Key within it.
                                      type: string
                                    name:
                                      description: Name of the Secret.
                                      type: string
                                    optional:
                                      description: Lets pods start without it.
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          type: object
                        secure:
                          description: 'Opens the TLS ports and uses TLS between hosts.
                            Default: no, unless spec.tls is set.'
                          x-kubernetes-preserve-unknown-fields: true
                        security:
                          description: 'How the operator verifies this cluster: clickhouse.tls.{verify,
                            minVersion, serverName, rootCA, rootCASecretRef} and zookeeper.tls.{verify,
                            minVersion}.'
                          x-kubernetes-preserve-unknown-fields: true
                        settings:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: Server settings for the hosts at this level.
                          type: object
                        templates:
                          description: Templates for the hosts at this level.
                          properties:
                            clusterServiceTemplate:
                              description: Template of a Service for each cluster.
                              type: string
                            dataVolumeClaimTemplate:
                              description: Claim template for the data directory.
                              type: string
                            hostTemplate:
                              description: Host template.
                              type: string
                            logVolumeClaimTemplate:
                              description: Claim template for the log directory.
                              type: string
                            podTemplate:
                              description: Pod template.
                              type: string
                            replicaServiceTemplate:
                              description: Template of each host's Service.
                              type: string
                            serviceTemplate:
                              description: Template of the installation-wide Service.
                                Read from defaults only.
                              type: string
                            serviceTemplates:
                              description: Templates of further installation-wide
                                Services. Read from defaults only.
                              items:
                                type: string
                              type: array
                            shardServiceTemplate:
                              description: Template of a Service for each shard.
                              type: string
                            volumeClaimTemplate:
                              description: Older name of dataVolumeClaimTemplate.
                              type: string
                          type: object
                        zookeeper:
                          description: An ensemble of this cluster's own.
                          properties:
                            identity:
                              description: Digest credentials, as user:password.
                              type: string
                            keeper:
                              description: A ClickHouseKeeperInstallation to use in
                                place of nodes.
                              properties:
                                name:
                                  description: Name of the Keeper installation.
                                  type: string
                                namespace:
                                  description: 'Its namespace. Default: this installation''s.'
                                  type: string
                                serviceType:
                                  description: replicas (the default) lists each member;
                                    service lists the Keeper's common Service.
                                  type: string
                              type: object
                            nodes:
                              description: Addresses of the members.
                              items:
                                description: ZookeeperNode is the address of one member.
                                properties:
                                  availabilityZone:
                                    description: The member's zone, so that servers
                                      can prefer a near one.
                                    type: string
                                  host:
                                    description: Host name or IP address.
                                    type: string
                                  port:
                                    description: 'Client port. Default: 2181.'
                                    x-kubernetes-int-or-string: true
                                  secure:
                                    description: Connects with TLS.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              type: array
                            operation_timeout_ms:
                              description: Timeout of one operation in milliseconds.
                              x-kubernetes-int-or-string: true
                            root:
                              description: Path below which all nodes are kept. The
                                operator creates it.
                              type: string
                            session_timeout_ms:
                              description: Session timeout in milliseconds.
                              x-kubernetes-int-or-string: true
                            use_compression:
                              description: Compresses the Keeper protocol.
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                      type: object
                    type: array
                  files:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Extra files, keyed by name with an optional config.d/,
                      users.d/ or conf.d/ prefix.
                    type: object
                  profiles:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Settings profiles, keyed by profile/setting.
                    type: object
                  quotas:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Quotas, keyed by quota/setting.
                    type: object
                  settings:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Server settings for every host.
                    type: object
                  users:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Users, keyed by user/setting.
                    type: object
                  zookeeper:
                    description: The Keeper or ZooKeeper ensemble that coordinates
                      replication.
                    properties:
                      identity:
                        description: Digest credentials, as user:password.
                        type: string
                      keeper:
                        description: A ClickHouseKeeperInstallation to use in place
                          of nodes.
                        properties:
                          name:
                            description: Name of the Keeper installation.
                            type: string
                          namespace:
                            description: 'Its namespace. Default: this installation''s.'
                            type: string
                          serviceType:
                            description: replicas (the default) lists each member;
                              service lists the Keeper's common Service.
                            type: string
                        type: object
                      nodes:
                        description: Addresses of the members.
                        items:
                          description: ZookeeperNode is the address of one member.
                          properties:
                            availabilityZone:
                              description: The member's zone, so that servers can
                                prefer a near one.
                              type: string
                            host:
                              description: Host name or IP address.
                              type: string
                            port:
                              description: 'Client port. Default: 2181.'
                              x-kubernetes-int-or-string: true
                            secure:
                              description: Connects with TLS.
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                        type: array
                      operation_timeout_ms:
                        description: Timeout of one operation in milliseconds.
                        x-kubernetes-int-or-string: true
                      root:
                        description: Path below which all nodes are kept. The operator
                          creates it.
                        type: string
                      session_timeout_ms:
                        description: Session timeout in milliseconds.
                        x-kubernetes-int-or-string: true
                      use_compression:
                        description: Compresses the Keeper protocol.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
              defaults:
                description: Values that every cluster inherits.
                properties:
                  distributedDDL:
                    description: Options of the ON CLUSTER queue.
                    properties:
                      profile:
                        description: Settings profile that queued statements run with.
                        type: string
                    type: object
                  replicasUseFQDN:
                    description: Makes hosts address each other by full domain name
                      rather than by Service name.
                    x-kubernetes-preserve-unknown-fields: true
                  storageManagement:
                    description: Who creates volume claims, and whether they outlive
                      their host.
                    properties:
                      provisioner:
                        description: StatefulSet (the default) or Operator.
                        type: string
                      reclaimPolicy:
                        description: 'Retain or Delete. Default: Delete for ClickHouse.
                          A deleted Keeper keeps its claims unless Delete is explicit.'
                        type: string
                    type: object
                  templates:
                    description: Templates that apply where no lower level names another.
                    properties:
                      clusterServiceTemplate:
                        description: Template of a Service for each cluster.
                        type: string
                      dataVolumeClaimTemplate:
                        description: Claim template for the data directory.
                        type: string
                      hostTemplate:
                        description: Host template.
                        type: string
                      logVolumeClaimTemplate:
                        description: Claim template for the log directory.
                        type: string
                      podTemplate:
                        description: Pod template.
                        type: string
                      replicaServiceTemplate:
                        description: Template of each host's Service.
                        type: string
                      serviceTemplate:
                        description: Template of the installation-wide Service. Read
                          from defaults only.
                        type: string
                      serviceTemplates:
                        description: Templates of further installation-wide Services.
                          Read from defaults only.
                        items:
                          type: string
                        type: array
                      shardServiceTemplate:
                        description: Template of a Service for each shard.
                        type: string
                      volumeClaimTemplate:
                        description: Older name of dataVolumeClaimTemplate.
                        type: string
                    type: object
                type: object
              namespaceDomainPattern:
                description: 'Suffix of host names, with %s for the namespace. Default:
                  %s.svc.cluster.local.'
                type: string
              reconcile:
                description: How changes are carried out.
                properties:
                  cleanup:
                    description: What becomes of objects that are no longer wanted.
                    properties:
                      reconcileFailedObjects:
                        description: For objects whose update failed. They are always
                          retained.
                        properties:
                          configMap:
                            description: For configuration objects.
                            type: string
                          pvc:
                            description: For volume claims.
                            type: string
                          service:
                            description: For Services.
                            type: string
                          statefulSet:
                            description: For StatefulSets.
                            type: string
                        type: object
                      unknownObjects:
                        description: 'For objects that carry the installation''s labels
                          but are not in its spec. Default: Delete.'
                        properties:
                          configMap:
                            description: For configuration objects.
                            type: string
                          pvc:
                            description: For volume claims.
                            type: string
                          service:
                            description: For Services.
                            type: string
                          statefulSet:
                            description: For StatefulSets.
                            type: string
                        type: object
                    type: object
                  cluster:
                    description: Hooks of each cluster.
                    properties:
                      hooks:
                        description: Hooks for the events Any, ClusterCreate, ClusterReconcile
                          and ClusterDelete.
                        properties:
                          post:
                            description: Run after.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                          pre:
                            description: Run before.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                        type: object
                    type: object
                  configMapPropagationTimeout:
                    description: 'Longest wait, in seconds, for peers to load a change
                      of routing. Default: 10.'
                    x-kubernetes-int-or-string: true
                  host:
                    description: Waits, clean-up and hooks of each host.
                    properties:
                      drop:
                        description: What is removed from Keeper.
                        properties:
                          replicas:
                            description: When a replica's entries are removed.
                            properties:
                              active:
                                description: 'Even while Keeper reports it active.
                                  Default: no.'
                                x-kubernetes-preserve-unknown-fields: true
                              onDelete:
                                description: 'When the replica is removed. Default:
                                  yes.'
                                x-kubernetes-preserve-unknown-fields: true
                              onLostVolume:
                                description: 'When it lost its volume. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                      hooks:
                        description: |-
                          Hooks for the events Any, HostCreate, HostUpdate, HostStart, HostStop, HostConfigRestart,
                          HostRollout, HostShutdown and HostDelete.
                        properties:
                          post:
                            description: Run after.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                          pre:
                            description: Run before.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                        type: object
                      wait:
                        description: What a host's restart waits for.
                        properties:
                          backupTimeout:
                            description: 'Seconds, from its start, for which a running
                              backup or restore is waited for. Default: 3600.'
                            x-kubernetes-int-or-string: true
                          exclude:
                            description: 'Waits until new queries stop arriving, for
                              30 seconds at most. Default: yes.'
                            x-kubernetes-preserve-unknown-fields: true
                          include:
                            description: 'Waits until every peer routes to the host
                              again before the next one leaves. Default: no.'
                            x-kubernetes-preserve-unknown-fields: true
                          probes:
                            description: Which probes must pass before a host takes
                              clients.
                            properties:
                              readiness:
                                description: 'The readiness probe. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                              startup:
                                description: The startup probe. It is always added
                                  and waited for.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          queries:
                            description: 'Waits for running queries. Default: yes.'
                            x-kubernetes-preserve-unknown-fields: true
                          replicas:
                            description: Which hosts catch up before they take clients.
                            properties:
                              all:
                                description: 'Restarted hosts do. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                              delay:
                                description: 'Lag, in seconds, that counts as caught
                                  up. Default: 10.'
                                x-kubernetes-int-or-string: true
                              new:
                                description: 'New hosts do. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                    type: object
                  macros:
                    description: Where name macros are expanded.
                    properties:
                      sections:
                        description: The sections of spec.configuration.
                        properties:
                          files:
                            description: For files.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          profiles:
                            description: For profiles.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          quotas:
                            description: For quotas.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          settings:
                            description: For settings.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          users:
                            description: For users.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                    type: object
                  policy:
                    description: 'wait or nowait: whether a host''s clients and queries
                      are waited for before it restarts.'
                    type: string
                  runtime:
                    description: How many shards are rolled at once.
                    properties:
                      reconcileShardsMaxConcurrencyPercent:
                        description: 'As a share of the cluster''s shards. Default:
                          50.'
                        x-kubernetes-int-or-string: true
                      reconcileShardsThreadsNumber:
                        description: 'As a number. Default: 5.'
                        x-kubernetes-int-or-string: true
                    type: object
                  statefulSet:
                    description: What happens when a host does not come up.
                    properties:
                      create:
                        description: For a new host.
                        properties:
                          onFailure:
                            description: abort, delete or ignore. A new host that
                              fails is always kept and reported.
                            type: string
                        type: object
                      recreate:
                        description: For a host whose StatefulSet must be made anew.
                        properties:
                          onDataLoss:
                            description: 'After a host lost its volume: recreate (the
                              default) or abort.'
                            type: string
                          onUpdateFailure:
                            description: 'When a field that Kubernetes cannot update
                              changes: recreate (the default) or abort.'
                            type: string
                        type: object
                      update:
                        description: For a changed host.
                        properties:
                          onFailure:
                            description: |-
                              abort (the default) stops at the failed host, rollback also puts it back as it was, and
                              ignore goes on with other shards.
                            type: string
                          pollInterval:
                            description: 'Has no effect: the operator is woken by
                              events.'
                            x-kubernetes-int-or-string: true
                          timeout:
                            description: 'Longest wait, in seconds, for running queries
                              before a restart. Default: 300.'
                            x-kubernetes-int-or-string: true
                        type: object
                    type: object
                type: object
              reconciling:
                description: Older name of reconcile. If both are given, this one
                  is used.
                properties:
                  cleanup:
                    description: What becomes of objects that are no longer wanted.
                    properties:
                      reconcileFailedObjects:
                        description: For objects whose update failed. They are always
                          retained.
                        properties:
                          configMap:
                            description: For configuration objects.
                            type: string
                          pvc:
                            description: For volume claims.
                            type: string
                          service:
                            description: For Services.
                            type: string
                          statefulSet:
                            description: For StatefulSets.
                            type: string
                        type: object
                      unknownObjects:
                        description: 'For objects that carry the installation''s labels
                          but are not in its spec. Default: Delete.'
                        properties:
                          configMap:
                            description: For configuration objects.
                            type: string
                          pvc:
                            description: For volume claims.
                            type: string
                          service:
                            description: For Services.
                            type: string
                          statefulSet:
                            description: For StatefulSets.
                            type: string
                        type: object
                    type: object
                  cluster:
                    description: Hooks of each cluster.
                    properties:
                      hooks:
                        description: Hooks for the events Any, ClusterCreate, ClusterReconcile
                          and ClusterDelete.
                        properties:
                          post:
                            description: Run after.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                          pre:
                            description: Run before.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                        type: object
                    type: object
                  configMapPropagationTimeout:
                    description: 'Longest wait, in seconds, for peers to load a change
                      of routing. Default: 10.'
                    x-kubernetes-int-or-string: true
                  host:
                    description: Waits, clean-up and hooks of each host.
                    properties:
                      drop:
                        description: What is removed from Keeper.
                        properties:
                          replicas:
                            description: When a replica's entries are removed.
                            properties:
                              active:
                                description: 'Even while Keeper reports it active.
                                  Default: no.'
                                x-kubernetes-preserve-unknown-fields: true
                              onDelete:
                                description: 'When the replica is removed. Default:
                                  yes.'
                                x-kubernetes-preserve-unknown-fields: true
                              onLostVolume:
                                description: 'When it lost its volume. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                      hooks:
                        description: |-
                          Hooks for the events Any, HostCreate, HostUpdate, HostStart, HostStop, HostConfigRestart,
                          HostRollout, HostShutdown and HostDelete.
                        properties:
                          post:
                            description: Run after.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                          pre:
                            description: Run before.
                            items:
                              description: Hook is something to run at an event. It
                                may run more than once.
                              properties:
                                events:
                                  description: Events at which it runs.
                                  items:
                                    type: string
                                  type: array
                                failurePolicy:
                                  description: Fail (the default) holds the change
                                    back until the hook succeeds; Ignore goes on.
                                  type: string
                                http:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    method:
                                      description: Its method.
                                      type: string
                                    url:
                                      description: Where to send it.
                                      type: string
                                  type: object
                                shell:
                                  description: Accepted with a warning; not run.
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      type: array
                                    container:
                                      description: The container to run it in.
                                      type: string
                                  type: object
                                sql:
                                  description: Statements to run.
                                  properties:
                                    queries:
                                      description: The statements, in order.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                target:
                                  description: 'Where a cluster''s hook runs: FirstHost
                                    (the default), AllHosts or AllShards.'
                                  type: string
                              required:
                              - events
                              type: object
                            type: array
                        type: object
                      wait:
                        description: What a host's restart waits for.
                        properties:
                          backupTimeout:
                            description: 'Seconds, from its start, for which a running
                              backup or restore is waited for. Default: 3600.'
                            x-kubernetes-int-or-string: true
                          exclude:
                            description: 'Waits until new queries stop arriving, for
                              30 seconds at most. Default: yes.'
                            x-kubernetes-preserve-unknown-fields: true
                          include:
                            description: 'Waits until every peer routes to the host
                              again before the next one leaves. Default: no.'
                            x-kubernetes-preserve-unknown-fields: true
                          probes:
                            description: Which probes must pass before a host takes
                              clients.
                            properties:
                              readiness:
                                description: 'The readiness probe. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                              startup:
                                description: The startup probe. It is always added
                                  and waited for.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          queries:
                            description: 'Waits for running queries. Default: yes.'
                            x-kubernetes-preserve-unknown-fields: true
                          replicas:
                            description: Which hosts catch up before they take clients.
                            properties:
                              all:
                                description: 'Restarted hosts do. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                              delay:
                                description: 'Lag, in seconds, that counts as caught
                                  up. Default: 10.'
                                x-kubernetes-int-or-string: true
                              new:
                                description: 'New hosts do. Default: yes.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                    type: object
                  macros:
                    description: Where name macros are expanded.
                    properties:
                      sections:
                        description: The sections of spec.configuration.
                        properties:
                          files:
                            description: For files.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          profiles:
                            description: For profiles.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          quotas:
                            description: For quotas.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          settings:
                            description: For settings.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          users:
                            description: For users.
                            properties:
                              enabled:
                                description: 'Expands macros in keys and values. Default:
                                  no.'
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                    type: object
                  policy:
                    description: 'wait or nowait: whether a host''s clients and queries
                      are waited for before it restarts.'
                    type: string
                  runtime:
                    description: How many shards are rolled at once.
                    properties:
                      reconcileShardsMaxConcurrencyPercent:
                        description: 'As a share of the cluster''s shards. Default:
                          50.'
                        x-kubernetes-int-or-string: true
                      reconcileShardsThreadsNumber:
                        description: 'As a number. Default: 5.'
                        x-kubernetes-int-or-string: true
                    type: object
                  statefulSet:
                    description: What happens when a host does not come up.
                    properties:
                      create:
                        description: For a new host.
                        properties:
                          onFailure:
                            description: abort, delete or ignore. A new host that
                              fails is always kept and reported.
                            type: string
                        type: object
                      recreate:
                        description: For a host whose StatefulSet must be made anew.
                        properties:
                          onDataLoss:
                            description: 'After a host lost its volume: recreate (the
                              default) or abort.'
                            type: string
                          onUpdateFailure:
                            description: 'When a field that Kubernetes cannot update
                              changes: recreate (the default) or abort.'
                            type: string
                        type: object
                      update:
                        description: For a changed host.
                        properties:
                          onFailure:
                            description: |-
                              abort (the default) stops at the failed host, rollback also puts it back as it was, and
                              ignore goes on with other shards.
                            type: string
                          pollInterval:
                            description: 'Has no effect: the operator is woken by
                              events.'
                            x-kubernetes-int-or-string: true
                          timeout:
                            description: 'Longest wait, in seconds, for running queries
                              before a restart. Default: 300.'
                            x-kubernetes-int-or-string: true
                        type: object
                    type: object
                type: object
              restart:
                description: RollingUpdate asks for one safe roll of all hosts for
                  each generation of the spec.
                type: string
              stop:
                description: Scales every host to zero and removes the installation-wide
                  Services. Volumes stay.
                x-kubernetes-preserve-unknown-fields: true
              suspend:
                description: Makes the operator leave the installation alone, deletion
                  included.
                x-kubernetes-preserve-unknown-fields: true
              taskID:
                description: Echoed in status. A new value releases held restarts
                  and retries rejected configuration.
                x-kubernetes-int-or-string: true
              templates:
                description: Host, pod, claim and Service templates, referred to by
                  name.
                properties:
                  hostTemplates:
                    description: Ports of hosts.
                    items:
                      description: HostTemplate gives hosts their ports.
                      properties:
                        name:
                          description: Name to refer to it by.
                          type: string
                        portDistribution:
                          description: How ports are spread over hosts.
                          items:
                            description: PortDistribution spreads ports over hosts.
                            properties:
                              type:
                                description: Unspecified, or ClusterScopeIndex to
                                  add each host's index in its cluster to its ports.
                                type: string
                            type: object
                          type: array
                        spec:
                          description: Ports, secure, insecure and templates for hosts
                            that set none.
                          properties:
                            files:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: Extra conf.d files for the hosts at this
                                level.
                              type: object
                            httpPort:
                              description: 'ClickHouse''s HTTP port. Default: 8123.'
                              x-kubernetes-int-or-string: true
                            httpsPort:
                              description: 'ClickHouse''s HTTPS port. Default: 8443.'
                              x-kubernetes-int-or-string: true
                            insecure:
                              description: Opens the plain ports.
                              x-kubernetes-preserve-unknown-fields: true
                            interserverHTTPPort:
                              description: 'ClickHouse''s replication port. Default:
                                9009.'
                              x-kubernetes-int-or-string: true
                            name:
                              description: 'Name of the host. Default: shard-replica.'
                              x-kubernetes-int-or-string: true
                            raftPort:
                              description: 'Keeper''s Raft port. Default: 9444.'
                              x-kubernetes-int-or-string: true
                            secure:
                              description: Opens the TLS ports.
                              x-kubernetes-preserve-unknown-fields: true
                            settings:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: Server settings for the hosts at this level.
                              type: object
                            tcpPort:
                              description: 'ClickHouse''s native port. Default: 9000.'
                              x-kubernetes-int-or-string: true
                            templates:
                              description: Templates for the hosts at this level.
                              properties:
                                clusterServiceTemplate:
                                  description: Template of a Service for each cluster.
                                  type: string
                                dataVolumeClaimTemplate:
                                  description: Claim template for the data directory.
                                  type: string
                                hostTemplate:
                                  description: Host template.
                                  type: string
                                logVolumeClaimTemplate:
                                  description: Claim template for the log directory.
                                  type: string
                                podTemplate:
                                  description: Pod template.
                                  type: string
                                replicaServiceTemplate:
                                  description: Template of each host's Service.
                                  type: string
                                serviceTemplate:
                                  description: Template of the installation-wide Service.
                                    Read from defaults only.
                                  type: string
                                serviceTemplates:
                                  description: Templates of further installation-wide
                                    Services. Read from defaults only.
                                  items:
                                    type: string
                                  type: array
                                shardServiceTemplate:
                                  description: Template of a Service for each shard.
                                  type: string
                                volumeClaimTemplate:
                                  description: Older name of dataVolumeClaimTemplate.
                                  type: string
                              type: object
                            tlsPort:
                              description: 'ClickHouse''s native TLS port. Default:
                                9440.'
                              x-kubernetes-int-or-string: true
                            zkPort:
                              description: 'Keeper''s client port. Default: 2181.'
                              x-kubernetes-int-or-string: true
                          type: object
                      type: object
                    type: array
                  podTemplates:
                    description: Pods of hosts.
                    items:
                      description: PodTemplate describes the pods of hosts.
                      properties:
                        distribution:
                          description: Has no effect; use podDistribution.
                          type: string
                        generateName:
                          description: Pattern of the StatefulSet's name, with macros
                            such as {chi} and {host}.
                          type: string
                        metadata:
                          description: Labels and annotations of the pods. Changing
                            an annotation asks for a safe roll.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Name to refer to it by.
                          type: string
                        podDistribution:
                          description: Shorthands for pod affinity and anti-affinity.
                          items:
                            description: PodDistribution is a shorthand for an affinity
                              term.
                            properties:
                              number:
                                description: Pods per node, for MaxNumberPerNode.
                                x-kubernetes-int-or-string: true
                              scope:
                                description: 'Which pods the term looks at: Shard,
                                  Replica, Cluster, ClickHouseInstallation or Namespace.'
                                type: string
                              topologyKey:
                                description: 'Node label that defines a domain. Default:
                                  kubernetes.io/hostname.'
                                type: string
                              type:
                                description: Such as ClickHouseAntiAffinity, ShardAntiAffinity,
                                  ReplicaAntiAffinity or MaxNumberPerNode.
                                type: string
                            type: object
                          type: array
                        spec:
                          description: A Kubernetes PodSpec.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        zone:
                          description: Keeps the pods on nodes with one of these label
                            values.
                          properties:
                            key:
                              description: 'Node label. Default: topology.kubernetes.io/zone.'
                              type: string
                            values:
                              description: Values that it may have.
                              items:
                                description: Text is a string that may be written
                                  as a bare integer.
                                x-kubernetes-int-or-string: true
                              type: array
                          type: object
                      type: object
                    type: array
                  serviceTemplates:
                    description: Services.
                    items:
                      description: ServiceTemplate describes a Service.
                      properties:
                        generateName:
                          description: Pattern of the Service's name, with macros
                            such as {chi}.
                          type: string
                        metadata:
                          description: Labels and annotations of the Service.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Name to refer to it by.
                          type: string
                        spec:
                          description: A Kubernetes ServiceSpec. The operator adds
                            the selector.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    type: array
                  volumeClaimTemplates:
                    description: Volume claims of hosts.
                    items:
                      description: VolumeClaimTemplate describes a volume claim that
                        each host gets when a container mounts it.
                      properties:
                        metadata:
                          description: Labels and annotations of the claims.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Name to refer to it by, and of the volume.
                          type: string
                        provisioner:
                          description: StatefulSet (the default) or Operator.
                          type: string
                        reclaimPolicy:
                          description: 'Retain or Delete. Default: Delete for ClickHouse.
                            A deleted Keeper keeps its claims unless Delete is explicit.'
                          type: string
                        spec:
                          description: A Kubernetes PersistentVolumeClaimSpec. The
                            size is a minimum.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    type: array
                type: object
              templating:
                description: Which installations a template applies to. Read from
                  templates only.
                properties:
                  chiSelector:
                    additionalProperties:
                      description: Text is a string that may be written as a bare
                        integer.
                      x-kubernetes-int-or-string: true
                    description: Labels that an installation must carry.
                    type: object
                  policy:
                    description: auto applies the template unasked; manual (the default)
                      needs useTemplates.
                    type: string
                type: object
              tls:
                description: Turns TLS on for clients, distributed queries and replication,
                  and implies secure.
                properties:
                  secretName:
                    description: A Secret of this namespace with tls.crt, tls.key
                      and ca.crt, as cert-manager writes it.
                    minLength: 1
                    type: string
                required:
                - secretName
                type: object
              troubleshoot:
                description: Removes the probes and keeps a failed server's container
                  alive for inspection.
                x-kubernetes-preserve-unknown-fields: true
              useTemplates:
                description: Templates to merge in, in this order.
                items:
                  description: TemplateRef names a ClickHouseInstallationTemplate.
                  properties:
                    name:
                      description: Name of the template.
                      type: string
                    namespace:
                      description: 'Its namespace. Default: the installation''s.'
                      type: string
                    useType:
                      description: merge is the only value.
                      type: string
                  type: object
                type: array
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw and did.
            properties:
              action:
                description: The latest step, if the operator configuration asks for
                  it.
                type: string
              actions:
                description: The last ten steps, if the operator configuration asks
                  for them.
                items:
                  type: string
                type: array
              chop-commit:
                description: Commit that the operator was built from.
                type: string
              chop-date:
                description: Date of that commit.
                type: string
              chop-ip:
                description: IP address of the operator's pod.
                type: string
              chop-version:
                description: Version of the operator.
                type: string
              clusters:
                description: Number of clusters.
                type: integer
              conditions:
                description: Ready, Reconciling, Stalled, Stopped and RestartPending.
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
              endpoint:
                description: Domain name of the first installation-wide Service.
                type: string
              endpoints:
                description: Domain names of all installation-wide Services.
                items:
                  type: string
                type: array
              error:
                description: Why the installation is stalled.
                type: string
              errors:
                description: The last ten errors, newest first.
                items:
                  type: string
                type: array
              fqdns:
                description: Host names, in host order.
                items:
                  type: string
                type: array
              hostStates:
                description: The state of each host.
                items:
                  description: HostStatus is the state of one host.
                  properties:
                    lagSeconds:
                      description: Replication lag, rounded down to 0, 30, 60, 300,
                        900, 3600, 21600 or 86400.
                      type: integer
                    lastRestart:
                      description: The changes for which the operator last restarted
                        it.
                      type: string
                    member:
                      description: 'Keeper only: the member''s client address, while
                        it is in the committed membership.'
                      type: string
                    name:
                      description: Name of its StatefulSet.
                      type: string
                    pendingRestart:
                      description: The changes for which it is to restart.
                      type: string
                    released:
                      description: Whether the owner asked for the pending restart.
                      type: boolean
                    role:
                      description: 'Keeper only: leader, follower, observer or standalone.'
                      type: string
                    secure:
                      description: 'Keeper only: whether the member takes clients
                        by TLS.'
                      type: boolean
                    state:
                      description: Serving, Degraded, Starting, Failing, Unreachable,
                        Absent or Stopped.
                      type: string
                    synced:
                      description: 'Keeper only: whether the member has caught up
                        with the leader.'
                      type: boolean
                    version:
                      description: The version that the server reports.
                      type: string
                    volume:
                      description: The data volume with which it last entered service,
                        in case its StatefulSet is deleted.
                      type: string
                    wanted:
                      description: Digest of the pod that is wanted. It tells whose
                        edit changed that pod.
                      type: string
                  type: object
                type: array
              hosts:
                description: Number of hosts.
                type: integer
              hostsAdded:
                description: Hosts that the running task added.
                type: integer
              hostsCompleted:
                description: Hosts that the running task is done with.
                type: integer
              hostsDelete:
                description: Hosts that are still to be removed.
                type: integer
              hostsDeleted:
                description: Hosts that the running task removed.
                type: integer
              hostsUnchanged:
                description: Hosts that the running task left as they were.
                type: integer
              hostsUpdated:
                description: Hosts that the running task restarted.
                type: integer
              hostsWithReplicaCaughtUp:
                description: Hosts that have caught up with their shard.
                items:
                  type: string
                type: array
              hostsWithTablesCreated:
                description: Hosts that have their schema.
                items:
                  type: string
                type: array
              observedGeneration:
                default: -1
                description: The generation of the spec that this status describes;
                  -1 until an operator has seen it.
                format: int64
                type: integer
              operator:
                description: The operator that manages this installation, as namespace/name.
                type: string
              pods:
                description: Pod names, in host order.
                items:
                  type: string
                type: array
              progress:
                description: What the operator remembers between passes.
                properties:
                  done:
                    description: One-off steps that are done, such as hooks.
                    items:
                      type: string
                    type: array
                  inputs:
                    description: Digest of the owner's inputs at the last pass.
                    type: string
                  preflights:
                    description: Trials of configuration that some host has yet to
                      take.
                    items:
                      description: Preflight is one trial of an image with a configuration.
                      properties:
                        key:
                          description: Digest of what is tried.
                          type: string
                        message:
                          description: The server's version or error, or why the trial
                            could not run.
                          type: string
                        result:
                          description: Passed, Failed or Inconclusive; empty while
                            it runs.
                          type: string
                        since:
                          description: When the trial began.
                          format: date-time
                          type: string
                      type: object
                    type: array
                  taskID:
                    description: spec.taskID at the last pass.
                    type: string
                type: object
              shards:
                description: Number of shards.
                type: integer
              status:
                description: InProgress, Completed, Aborted or Terminating.
                type: string
              taskID:
                description: spec.taskID, or auto-GENERATION without one.
                type: string
              taskIDsCompleted:
                description: The last ten tasks that ended, newest first.
                items:
                  type: string
                type: array
              taskIDsStarted:
                description: The last ten tasks that began, newest first.
                items:
                  type: string
                type: array
              usedTemplates:
                description: Templates that were merged in, in order.
                items:
                  description: TemplateRef names a ClickHouseInstallationTemplate.
                  properties:
                    name:
                      description: Name of the template.
                      type: string
                    namespace:
                      description: 'Its namespace. Default: the installation''s.'
                      type: string
                    useType:
                      description: merge is the only value.
                      type: string
                  type: object
                type: array
              waits:
                description: What the operator is waiting for.
                items:
                  description: Wait is one thing that holds the installation back.
                  properties:
                    host:
                      description: The host that it concerns, if one.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    reason:
                      description: Name of the rule or state.
                      type: string
                  type: object
                type: array
              warnings:
                description: What in the spec works but deserves a look.
                items:
                  type: string
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

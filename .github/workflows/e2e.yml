# The end-to-end suite on kind, with the official images.
name: e2e

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1" # latest moves without a commit here.

permissions:
  contents: read

jobs:
  kind:
    name: ${{ matrix.old }} to ${{ matrix.new }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Most scenarios run on old, which must predate the settings that the upgrade tests add.
        include:
          - {old: "24.8", new: "25.8"}
          - {old: "25.3", new: "25.8"}
          - {old: "25.3", new: latest}
    env:
      HEARTH_E2E_OPERATOR_IMAGE: hearth:e2e
      HEARTH_E2E_OLD_IMAGE: clickhouse/clickhouse-server:${{ matrix.old }}
      HEARTH_E2E_NEW_IMAGE: clickhouse/clickhouse-server:${{ matrix.new }}
      HEARTH_E2E_KEEPER_IMAGE: clickhouse/clickhouse-keeper:${{ matrix.new }}
      HEARTH_E2E_S3_IMAGE: chrislusf/seaweedfs:latest
      HEARTH_E2E_PARALLEL: 3
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: helm/kind-action@v1
        with:
          cluster_name: hearth
      - name: Load Hearth's image
        run: |
          make image IMAGE="$HEARTH_E2E_OPERATOR_IMAGE"
          kind load image-archive --name hearth bin/hearth-image.tar
      - name: Route to pods and Services, which the tests reach directly
        run: |
          node=$(docker inspect --format '{{ .NetworkSettings.Networks.kind.IPAddress }}' hearth-control-plane)
          sudo ip route add 10.244.0.0/16 via "$node"
          sudo ip route add 10.96.0.0/16 via "$node"
      - run: make e2e

name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - uses: azure/setup-helm@v4

      - name: Check that the tag is the chart's version
        # The binary embeds the chart, and takes its default image from there.
        run: |
          grep -Fx "version: ${GITHUB_REF_NAME#v}" charts/hearth/Chart.yaml
          grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" charts/hearth/Chart.yaml

      - run: make unit

      - name: Build
        run: make dist REPOSITORY="ghcr.io/${GITHUB_REPOSITORY,,}"
        env:
          GOFLAGS: -trimpath

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          release=${GITHUB_REF_NAME#v}
          go install github.com/google/go-containerregistry/cmd/crane@v0.22.1
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          crane push --index dist/image "ghcr.io/${GITHUB_REPOSITORY,,}:$release"
          helm push "dist/hearth-$release.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes dist/*.gz dist/*.tgz dist/*.yaml dist/checksums.txt

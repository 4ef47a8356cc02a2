export CGO_ENABLED := 0

MODULE  := github.com/hearth-operator/hearth
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
COMMIT  ?= $(shell git rev-parse --short HEAD 2>/dev/null)
DATE    ?= $(shell git log -1 --format=%cs 2>/dev/null)
IMAGE   ?= hearth:dev
LDFLAGS  = -s -w $(foreach fact,Version=$(VERSION) Commit=$(COMMIT) Date=$(DATE),-X $(MODULE)/internal/version.$(fact))
RELEASE    ?= $(shell sed -n 's/^appVersion: //p' charts/hearth/Chart.yaml)
REPOSITORY ?= ghcr.io/hearth-operator/hearth
PLATFORMS  ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
SCALE      ?= OneInstallation/100hosts OneInstallation/1000hosts ManyInstallations Waves
GENERATED := api charts/hearth/crds docs/api.md

.PHONY: help build image dist demo generate check-generated lint unit e2e test bench bench-lab bench-scale soak chaos

help: ## List the targets.
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 18

build: ## Build bin/hearth.
	go build -ldflags '$(LDFLAGS)' -o bin/hearth ./cmd/hearth

image: build ## Build bin/hearth-image.tar, tagged IMAGE, without Docker.
	go run ./hack/image --binary bin/hearth --tag $(IMAGE) --out bin/hearth-image.tar

dist: VERSION = $(RELEASE)
dist: ## Build a release in dist/: archives, images, chart, manifest and OLM bundle. Needs helm.
	@RELEASE='$(RELEASE)' REPOSITORY='$(REPOSITORY)' PLATFORMS='$(PLATFORMS)' LDFLAGS='$(LDFLAGS)' hack/dist

demo: ## Run the quickstart on a local Kubernetes. Needs root.
	@test/demo/demo

generate: ## Write the deep-copy code, the CRDs and the API reference.
	go tool controller-gen object crd paths=./api/... output:crd:dir=charts/hearth/crds
	go run ./hack/apidoc

check-generated: ## Fail if make generate would change anything.
	@before=$$(find $(GENERATED) -type f | sort | xargs sha256sum) && $(MAKE) --no-print-directory generate && \
	test "$$before" = "$$(find $(GENERATED) -type f | sort | xargs sha256sum)" || \
	{ echo "generated files were out of date: commit what make generate wrote" >&2; exit 1; }

lint: ## Type-check and lint the code, the tests and the workflows.
	go build ./...
	go vet -tags e2e ./...
	tools=$$(test/lab/lab tools) && $$tools/golangci-lint run --build-tags e2e && $$tools/actionlint

unit: ## Run the unit tests and the simulator. Needs no root.
	go test ./...

e2e: ## Run the end-to-end tests in a lab of their own. Needs root.
	@test/e2e/run $(E2E_FLAGS)

test: check-generated lint unit e2e ## Run everything.

bench: bench-lab bench-scale ## Run both of the next. Needs root.

bench-lab: ## Time a 2x2 in the lab, beside the same pods with no operator.
	@HEARTH_E2E_PACKAGES=./test/e2e test/e2e/run -run '^$$' -bench . -benchtime 5x

# Each gets a new lab, since what one leaves behind would slow the next. Simulated servers need no
# endpoints, whose controllers match every change of a pod against every Service.
bench-scale: export HEARTH_LAB_CONTROLLERS := *,-endpoints-controller,-endpointslice-controller
bench-scale: ## Measure large installations, and many, on simulated nodes.
	@for name in $(SCALE); do \
	HEARTH_E2E_PACKAGES=./test/scale test/e2e/run -run '^$$' -bench $$name -benchtime 1x -timeout 1h || exit; done

soak: ## Run the simulator for far longer than make unit does.
	HEARTH_SIM_RUNS=100000 go test -timeout 0 -count 1 ./test/sim

chaos: export HEARTH_CHAOS_SEED ?= $(shell date +%s)
chaos: export HEARTH_CHAOS_SAMPLES ?= 5
chaos: export HEARTH_CHAOS_SOAK ?= 20m
chaos: export HEARTH_CHAOS_RACE ?= yes
chaos: ## Inject faults in the lab, with the operator under the race detector. Needs root.
	@HEARTH_E2E_PACKAGES=./test/e2e test/e2e/run -v -timeout 0 -run '^TestChaos' $(E2E_FLAGS)

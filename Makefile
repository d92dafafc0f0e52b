SHELL := bash
# Recipes that use AWS's SDKs or tools start with this, and so cannot reach AWS.
OFFLINE := . scripts/local-env.sh &&
MODULES = $(dir $(shell git ls-files --cached --others --exclude-standard 'go.mod' '*/go.mod'))

# The function's container runs natively, whatever the deployed architecture.
HOST_ARCHITECTURE = $(if $(filter arm64 aarch64,$(shell uname -m)),arm64,x86_64)
PROGRAM ?= cmd/poller
LOCAL = --config-env local --parameter-overrides 'Architecture=$(HOST_ARCHITECTURE) Program=$(PROGRAM) EndpointUrl=http://localstack:4566'

.PHONY: help generate test heavy race vet lint api dist integration bench local local-down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

generate: ## Rewrite what follows from the table of settings, in template.yaml and docs/settings.md, and the binary's copy of the template
	go generate ./internal/settings

test: ## Run the tests that need only Go
	$(OFFLINE) go test ./...

heavy: ## Also run the cases in virtual time that take seconds each
	$(OFFLINE) go test ./internal/harness/behaviour -heavy

race: ## Run them under the race detector, but for the hours of virtual time
	$(OFFLINE) go test -race -short -timeout 30m ./...

vet: ## Vet every module, with and without the integration tests
	for module in $(MODULES); do go vet -C $$module ./... && go vet -C $$module -tags integration ./... || exit; done

lint: ## Lint every module and the template
	scripts/tools.sh golangci-lint cfn-lint
	for module in $(MODULES); do (cd $$module && "$(CURDIR)/.tools/bin/golangci-lint" run --allow-parallel-runners ./...) || exit; done
	.tools/bin/cfn-lint template.yaml

api: ## Fail if the exported API would break a program written against any release
	scripts/tools.sh apidiff
	scripts/api.sh

dist: ## Build the archives, the Lambda zips and their checksums into dist/; publish nothing
	scripts/tools.sh goreleaser
	VERSION=$$(git describe --tags --always --dirty) .tools/bin/goreleaser release --snapshot --clean $(GORELEASER_FLAGS)

integration: ## Check against SAM, OpenTofu, LocalStack, ElasticMQ, moto and Lambda's emulator, without Docker; kill the binary; plant bugs
	scripts/tools.sh rie sam localstack moto elasticmq event-ruler extended-client goreleaser tofu
	$(OFFLINE) go test -tags integration -count=1 -timeout 40m -v ./integration
	$(OFFLINE) go test -tags integration -count=1 ./internal/harness/killtest
	$(OFFLINE) go test -tags integration -count=1 ./internal/harness/apitest
	$(OFFLINE) go test -tags integration -count=1 -timeout 40m -run PlantedBug ./internal/harness/sim
	$(OFFLINE) go test -tags integration -count=1 -run EventRuler ./internal/filter

bench: ## Measure the poller beside other consumers
	$(OFFLINE) cd bench && go run .

local: ## Start LocalStack, fill two queues and drain them with sam local invoke (needs Docker and SAM)
	docker compose up --detach --wait
	scripts/local-queues.sh
	$(OFFLINE) sam build $(LOCAL)
	$(OFFLINE) sam local invoke $(LOCAL)
	$(OFFLINE) sam local invoke $(LOCAL) --env-vars events/env-fifo.json

local-down: ## Stop LocalStack
	docker compose down

# `make help` lists the targets. Tools are pinned here and fetched by `go run`.

# The CometBFT release that bin/bloomhop is built on and the tests run against.
COMETBFT ?= v0.40.1
# The newest patch of every supported line.
LINES := v0.38.27 v0.39.4 v0.40.1

GOLANGCI := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
BUF      := go run github.com/bufbuild/buf/cmd/buf@v1.70.0

# go.mod stays on v0.38, so that importing bloomhop moves no chain to another
# line. Builds use a copy of it that requires $(COMETBFT).
MODFILE := .build/$(COMETBFT)/go.mod
GOMOD   := -modfile=$(CURDIR)/$(MODFILE)
NESTED  := $(patsubst %/go.mod,%,$(shell find app e2e -name go.mod))
FUZZTIME ?= 20s

.DEFAULT_GOAL := build
.PHONY: help build test test-unit test-lines lint proto fuzz sim sim-full clean

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

$(MODFILE): go.mod go.sum
	@mkdir -p $(@D)
	@cp go.mod $(@D)/next.mod && cp go.sum $(@D)/next.sum
	@echo "resolving CometBFT $(COMETBFT)"
	@go get -modfile=$(@D)/next.mod github.com/cometbft/cometbft@$(COMETBFT) 2>$(@D)/log || { cat $(@D)/log; exit 1; }
	@go list -mod=mod -modfile=$(@D)/next.mod -deps -test ./... >/dev/null
	@mv $(@D)/next.sum $(@D)/go.sum && mv $(@D)/next.mod $@

build: $(MODFILE) ## write bin/bloomhop; COMETBFT=v0.38.27 picks another line
	go build $(GOMOD) -o bin/bloomhop ./cmd/bloomhop

test: test-unit ## all tests under the race detector, then a short real testnet

test-unit: $(MODFILE)
	go build $(GOMOD) -race ./...
	go test $(GOMOD) -race -timeout 30m -p 1 ./...

test-lines: ## the tests on every supported CometBFT line
	@set -e; for line in $(LINES); do $(MAKE) test COMETBFT=$$line; done

lint: ## golangci-lint and go vet, on the nested modules too
	@set -e; for module in . $(NESTED); do echo "lint $$module"; \
		(cd $$module && go vet ./... && $(GOLANGCI) run --config $(CURDIR)/.golangci.yml ./...); done

proto: ## regenerate proto/**/*.pb.go
	cd proto && $(BUF) lint && $(BUF) generate

fuzz: ## run every fuzzer for FUZZTIME
	@set -e; grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | while IFS=: read -r file name; do \
		go test $$(dirname $$file) -run '^$$' -fuzz "^$${name#func }$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s; done

sim: build ## simulate a network beside flooding; ARGS="--nodes 1000"
	bin/bloomhop sim $(ARGS)

sim-full: ## the simulator's tests at the sizes in docs/simulator.md; RUN=Scale picks some
	go test ./internal/sim -count 1 -timeout 2h -v -full -run '$(RUN)'

clean: ## remove what the build wrote
	rm -rf .build bin dist

-include e2e/*.mk app/sdk/*.mk scripts/*.mk

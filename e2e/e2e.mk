# Networks of real processes; see docs/testnet.md.

.PHONY: testnet testnet-up testnet-short testnet-runner

testnet-runner: build
	go build $(GOMOD) -o bin/testnet ./e2e/cmd/testnet

testnet: testnet-runner ## bloomhop beside flooding on real nodes; MANIFEST=e2e/manifests/sentries.toml
	bin/testnet compare $(or $(MANIFEST),e2e/manifests/degree8.toml)

testnet-up: testnet-runner ## leave a network up to try
	bin/testnet up $(or $(MANIFEST),e2e/manifests/playground.toml)

testnet-short: testnet-runner
	bin/testnet run e2e/manifests/short.toml

test: testnet-short

.PHONY: e2e soak

STOCK_BINARY := $(CURDIR)/.build/$(COMETBFT)/cometbft
SCENARIOS     = go test $(GOMOD) ./e2e/scenarios -count 1 -v -binary $(CURDIR)/bin/bloomhop

$(STOCK_BINARY): $(MODFILE)
	go build $(GOMOD) -o $@ github.com/cometbft/cometbft/cmd/cometbft

e2e: build $(STOCK_BINARY) ## faults on real nodes; RUN=Manifests/partition picks some
	$(SCENARIOS) -stock-binary $(STOCK_BINARY) -timeout 60m -parallel 4 -run '$(RUN)'

soak: build ## load and restarts on real nodes, watching memory; SOAK=15m
	$(SCENARIOS) -timeout 0 -run TestSoak -soak $(or $(SOAK),15m)

.PHONY: bench bench-runner

bench-runner: build
	go build $(GOMOD) -o bin/bench ./e2e/cmd/bench
	go -C e2e/dog build -o $(CURDIR)/bin/dog .

bench: bench-runner ## measure beside the peers and update docs/; ARGS="--suites cpu --runs 1"
	bin/bench $(ARGS)

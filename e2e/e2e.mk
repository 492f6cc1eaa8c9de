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

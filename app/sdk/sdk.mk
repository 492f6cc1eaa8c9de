# The Cosmos SDK module. Its builds take minutes, so `make test` leaves it out.

SDK_NEXT     := v0.55.2
SDK_NEXT_GO  := go1.27.3
SDK_NEXT_DIR := .build/sdk-$(SDK_NEXT)
SDK_TEST     := go test . ./example/... && go test -count=1 -timeout 40m -v ./e2e

.PHONY: e2e-sdk e2e-sdk-next sdk-next-module sdk-pin

e2e-sdk: ## a real Cosmos SDK v0.53 chain: transfers, a halt and a roll call
	cd app/sdk && $(SDK_TEST)

e2e-sdk-next: sdk-next-module ## the same on SDK v0.55, with the newer Go that it needs
	cd $(SDK_NEXT_DIR) && export GOTOOLCHAIN=$(SDK_NEXT_GO) && $(SDK_TEST)

# A copy of the module on the newer SDK. Only the example's app constructor differs.
sdk-next-module:
	rm -rf $(SDK_NEXT_DIR) && mkdir -p .build && cp -R app/sdk $(SDK_NEXT_DIR)
	cp app/sdk/testdata/v0.55/app.go $(SDK_NEXT_DIR)/example/minid/app.go
	cd $(SDK_NEXT_DIR) && export GOTOOLCHAIN=$(SDK_NEXT_GO) && \
		go get github.com/cosmos/cosmos-sdk@$(SDK_NEXT) github.com/cometbft/cometbft@$(lastword $(LINES)) && \
		go list -mod=mod -deps -test ./... >/dev/null

# Chains ignore our replace line, so the requirement must name a commit that they can fetch.
sdk-pin: ## make app/sdk require this commit of the root module; run it on a pushed commit
	cd app/sdk && go mod edit -require=github.com/bloomhop/bloomhop@v0.0.0-$$( \
		TZ=UTC0 git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h) && go mod tidy

# The release archive, and the README tried from outside the checkout.

VERSION  ?= $(shell git describe --tags --match 'v*' --always --dirty)
DIST_NAME = bloomhop-$(VERSION)-cometbft-$(COMETBFT)-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: dist new-user new-user-sdk

dist: $(MODFILE) ## write an archive of the source and bin/bloomhop to dist/; takes COMETBFT, GOOS, GOARCH
	scripts/dist.sh $(DIST_NAME) $(GOMOD)

new-user: dist ## follow the README in an empty folder, from a git URL and from the archive
	COMETBFT_LINES="$(LINES)" scripts/new-user.sh git
	scripts/new-user.sh archive dist/$(DIST_NAME).tar.gz

new-user-sdk: ## follow the Cosmos SDK guide in an empty folder, from a git URL
	scripts/new-user.sh sdk

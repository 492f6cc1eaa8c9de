# The chat on real processes; see docs/chat.md and docs/chat-benchmarks.md.

.PHONY: chat-demo e2e-chat bench-chat

chat-demo: build ## validators behind sentries in a group, to join from two terminals
	go build $(GOMOD) -o bin/chat-demo ./e2e/chat/demo
	@bin/chat-demo $(ARGS)

e2e-chat: build ## the chat's promises on real processes; ARGS="-run Halt"
	go test $(GOMOD) -count 1 -timeout 30m -v ./e2e/chat $(ARGS) -bloomhop $(CURDIR)/bin/bloomhop

bench-chat: build ## the chat beside Serf and Gossipsub, and each command's time (Linux)
	cd e2e/chatpeers && go build -o $(CURDIR)/bin/chatpeers .
	go build $(GOMOD) -o bin/chat-bench ./e2e/chat/bench
	bin/chat-bench $(ARGS)

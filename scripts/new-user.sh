#!/usr/bin/env bash
# Usage: new-user.sh git | archive FILE | sdk
# Does what a new user would, in an empty folder outside the checkout. It runs
# the named code blocks of the README, or of the Cosmos SDK guide, as they
# stand. Only the ports differ. The git routes try the last commit.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
export BLOOMHOP=$work/bloomhop GOBIN=$work/bin GOWORK=off PATH=$work/bin:$PATH

finish() {
  local status=$? node
  for node in $(jobs -p); do
    kill "$node" 2>/dev/null && wait "$node" || true
  done
  if [ "$status" != 0 ]; then
    tail -n 30 "$work"/user/node.log >&2 2>/dev/null || true
    echo "new user: FAILED" >&2
  fi
  rm -rf "$work"
}
trap finish EXIT

fail() {
  echo "new user: $*" >&2
  exit 1
}

# block PAGE NAME prints the code block whose opening fence is followed by NAME.
block() {
  awk -v fence='```'"$2" '$0 == "```" {inside = 0} inside {print; found = 1} $0 == fence {inside = 1} END {exit !found}' \
    "$BLOOMHOP/$1" || fail "$1 has no code block named \"$2\""
}

# follow PAGE NAME runs a block in this shell, and keeps what it prints in $work/output.
follow() {
  block "$1" "sh $2" | sed "s/:26657/:$rpc_port/g" >"$work/steps"
  sed 's/^/$ /' "$work/steps"
  # shellcheck source=/dev/null
  source "$work/steps" >"$work/output"
  cat "$work/output"
}

expect() {
  grep -Eq -- "$1" "$work/output" || fail "$2"
}

free_ports() {
  cat >"$work/ports.go" <<'GO'
package main

import ("fmt"; "net")

func main() {
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil { panic(err) }
		defer listener.Close()
		fmt.Print(listener.Addr().(*net.TCPAddr).Port, " ")
	}
}
GO
  (cd "$work" && go run ports.go)
}

clone() {
  git clone --quiet --no-checkout "$checkout" "$BLOOMHOP"
  git -C "$BLOOMHOP" checkout --quiet -B main "$(git -C "$checkout" rev-parse HEAD)"
}

expect_chat_and_status() {
  expect 'hello, validators' "the chat message is not in the history"
  expect '^Broadcast +on' "status does not show the broadcast"
}

wire_and_run_a_node() {
  block README.md "go main.go" >main.go
  export CMT_RPC_LADDR=tcp://127.0.0.1:$rpc_port CMT_P2P_LADDR=tcp://127.0.0.1:$p2p_port
  follow README.md run
  expect '"tx_result": ?\{"code": ?0.*"height": ?"[1-9]' "the tx did not commit"
  expect_chat_and_status
}

# A chain on any of $COMETBFT_LINES must still be on it after it has added us.
keep_each_line() {
  local line found
  for line in ${COMETBFT_LINES:-}; do
    mkdir "$work/$line" && cd "$work/$line"
    cp "$work/user/main.go" .
    go mod init chain
    go get "github.com/cometbft/cometbft@$line"
    go get github.com/bloomhop/bloomhop@main
    go mod tidy
    found=$(go list -m -f '{{.Version}}' github.com/cometbft/cometbft)
    [ "$found" = "$line" ] || fail "a chain on CometBFT $line was moved to $found"
    echo "a chain on CometBFT $line stays on it"
  done
}

# The example chain stands in for the user's own, and starts out stock.
wire_and_run_an_sdk_chain() {
  local guide=docs/cosmos-sdk.md example=$BLOOMHOP/app/sdk/example/minid
  cp "$example"/{main,app,modules}.go .
  grep -v bloomhop "$example/root.go" >root.go
  grep -v -e '^	github.com/bloomhop' -e '^replace github.com/bloomhop' "$BLOOMHOP/app/sdk/go.mod" >go.mod
  go mod edit -module minid
  go mod tidy

  follow README.md local-git
  follow $guide get
  cp "$example/root.go" .
  go mod tidy
  go build -o "$GOBIN/minid" .

  export HOME=$work/user MINID_RPC_LADDR=tcp://127.0.0.1:$rpc_port MINID_NODE=tcp://127.0.0.1:$rpc_port \
    MINID_P2P_LADDR=tcp://127.0.0.1:$p2p_port MINID_RPC_PPROF_LADDR=127.0.0.1:0 MINID_GRPC_ENABLE=false
  follow $guide run
  expect '^code: 0' "the transfer was refused"
  expect_chat_and_status
}

ports=$(free_ports)
read -r rpc_port p2p_port <<<"$ports"
mkdir "$work/user"
case ${1:-} in
git)
  clone
  cd "$work/user"
  follow README.md local-git
  follow README.md from-git
  wire_and_run_a_node
  keep_each_line
  ;;
archive)
  mkdir "$BLOOMHOP"
  tar -x -z --strip-components 1 -C "$BLOOMHOP" -f "$2"
  cd "$work/user"
  follow README.md from-archive
  wire_and_run_a_node
  ;;
sdk)
  clone
  cd "$work/user"
  wire_and_run_an_sdk_chain
  ;;
*) fail "usage: new-user.sh git | archive FILE | sdk" ;;
esac
echo "new user ($1): wired a node, sent a tx and a chat message"

version: v2
plugins:
  - local: [go, run, github.com/cosmos/gogoproto/protoc-gen-gogofaster@v1.7.0]
    out: .
    opt: paths=source_relative

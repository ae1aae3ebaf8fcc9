# Go. `executor init` installs the toolchain.
version: 1
extends: c
commands:
  allow:
    # The compiler's stages lie under pkg/tool, and test programs are built in /tmp.
    - {command: go, helpers: ["/**/pkg/tool/**", /tmp/**]}
    - gofmt
tests:
  - {expect: allow, command: "gofmt -l . && go vet ./... && go test ./..."}
  - {expect: deny, command: "dlv test"}

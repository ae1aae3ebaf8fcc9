# Rust with cargo. `executor init` installs the toolchain.
version: 1
extends: c
commands:
  allow:
    # Build scripts and test programs are made under `target`, or in cargo's own folders.
    - {command: cargo, helpers: &built [./**, /tmp/**, sh]}
    - {command: rustc, helpers: &linker [sh, "/**/lib/rustlib/**"]}
    - {command: rustdoc, helpers: *built}
    - cargo-clippy
    - cargo-fmt
    - clippy-driver
    - rustfmt
  deny:
    - {command: cargo publish, reason: Releases are the user's to make.}
tests:
  - {expect: allow, command: "cargo fmt --check && cargo test --workspace -q"}
  - {expect: deny, command: "cargo publish"}
  - {expect: deny, command: "rustup update"}

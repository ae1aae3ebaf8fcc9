# Make. Each command of a recipe needs its own rule.
version: 1
commands:
  allow:
    - {command: make, helpers: [sh]}
tests:
  - {expect: allow, command: "make -j4 test"}
  - {expect: deny, command: "sh -c make"}

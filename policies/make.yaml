# Make, CMake and Ninja. Each command of a recipe needs its own rule.
version: 1
commands:
  allow:
    - {command: make, helpers: [sh]}
    - {command: cmake, helpers: &probes [sh, uname, getconf]}
    - {command: ctest, helpers: *probes}
    - {command: ninja, helpers: [sh]}
tests:
  - {expect: allow, command: "make -j4 test"}
  - {expect: deny, command: "sh -c make"}

# C and C++ with GCC. The image needs `environment: {packages: [gcc, g++, libc6-dev]}`.
version: 1
commands:
  allow:
    - {command: gcc, helpers: &stages [/usr/lib/gcc/**, /usr/libexec/gcc/**, as, ld, ld.gold]}
    - {command: g++, helpers: *stages}
    - {command: cpp, helpers: *stages}
    - ar
    - as
    - ld
    - nm
    - objcopy
    - objdump
    - pkg-config
    - ranlib
    - readelf
    - size
    - strip
tests:
  - {expect: allow, command: "cc -O2 -o app main.c && strip app"}
  - {expect: deny, command: "gdb app"}

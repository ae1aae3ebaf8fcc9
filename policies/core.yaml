# The core utilities, with those that change files. Where they may write is up to the file rules.
version: 1
extends: inspect
commands:
  allow: [cp, mv, rm, mkdir, rmdir, touch, ln, chmod, install, truncate, split, csplit, dd, link, unlink, mkfifo,
          sync, flock, patch, tar, gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd, zip, unzip, kill, pkill, curl,
          chown, chgrp, shred, fallocate, renice, script, unzstd, perl, openssl]
tests:
  - {expect: allow, command: "mkdir -p out && cp -r src out && tar czf /tmp/out.tgz out && rm -rf out"}
  - {expect: deny, command: "sudo rm -rf out"}
  - {expect: deny, command: "ssh example.com"}

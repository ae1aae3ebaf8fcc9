# Programs that read and report. The shells and wrappers are here too: what they start is judged in turn.
version: 1
commands:
  allow: [ls, cat, grep, rg, find, head, tail, wc, sed, awk, sort, uniq, cut, tr, diff, jq, xargs, bash, sh,
          env, timeout, nice, nohup, stdbuf, time, setsid, echo, printf, test, "[", "true", "false", pwd, "yes",
          seq, sleep, expr, basename, dirname, realpath, readlink, stat, file, tree, du, df, date, id, whoami,
          groups, uname, arch, hostname, nproc, printenv, which, locale, getconf, tty, ps, pgrep, free, cmp, comm,
          join, paste, nl, tac, rev, fold, fmt, pr, column, expand, unexpand, shuf, tsort, numfmt, factor, bc, od,
          xxd, hexdump, strings, iconv, base32, base64, cksum, sum, md5sum, sha1sum, sha256sum, sha512sum, b2sum,
          egrep, fgrep, diff3, tee, mktemp, less, more, whereis, uptime, who, w, users, last, logname, top, watch,
          pidof, vmstat, lscpu, ipcs, getent, clear, tput, dir, vdir, rgrep, sdiff, col, colrm, look, hd, basenc,
          sha224sum, sha384sum, namei, pathchk, getopt, dircolors, findmnt, mountpoint, ionice, taskset, zipinfo,
          dpkg -l, dpkg -L, dpkg -s, dpkg -S, dpkg --version, dpkg --print-architecture, dpkg --get-selections,
          dpkg-query, apt list, apt-cache, bzcat, xzcat, zstdcat,
          {command: ldd, helpers: ["/usr/lib/*/ld-*"]},
          {command: zegrep, helpers: [gzip]},
          {command: zless, helpers: [gzip]},
          {command: zdiff, helpers: [gzip]},
          {command: bzgrep, helpers: [bzip2]},
          {command: xzgrep, helpers: [xz]},
          {command: zcat, helpers: [gzip]},
          {command: zgrep, helpers: [gzip]}]
tests:
  - {expect: allow, command: "find . -name '*.py' | xargs grep -n TODO | sort | head"}
  - {expect: allow, command: "for f in *.txt; do wc -l \"$f\"; done > /tmp/counts"}
  - {expect: deny, command: "find . -name '*.tmp' -exec rm {} +"}

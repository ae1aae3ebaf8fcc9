# Shared by the install scripts. They run as root, with their inputs in /build.
set -eu
export DEBIAN_FRONTEND=noninteractive

# /build/host holds the machine's proxy settings and certificates, which must not stay in the image.
trap 'rm -rf /build' EXIT
if [ -f /build/host/env ]; then . /build/host/env; fi

step() { echo "==> $*"; }

fail() { echo "$*" >&2; exit 1; }

apt_install() {
    apt-get -q --error-on=any update
    apt-get -q -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io install -- "$@"
    apt-get clean
    rm -rf /var/lib/apt/lists/*
    find / -xdev -type f -perm /6000 -exec chmod ug-s {} +
}

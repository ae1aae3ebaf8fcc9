# Adds the packages that a policy asks for, given as arguments.
. /build/install/common.sh

command -v apt-get > /dev/null || fail "The base image has no apt. Put the packages in the base image itself."
step "Installing $*"
apt_install "$@"

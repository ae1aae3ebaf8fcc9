# Turns Debian's essential packages, unpacked by the host, into an installed system.
. /build/install/common.sh

step "Installing Debian's essential packages"
printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d  # packages start no services
chmod +x /usr/sbin/policy-rc.d
printf '%s\n' 'path-exclude=/usr/share/doc/*' 'path-include=/usr/share/doc/*/copyright' \
    'path-exclude=/usr/share/info/*' 'path-exclude=/usr/share/locale/*' 'path-exclude=/usr/share/man/*/*' \
    > /etc/dpkg/dpkg.cfg.d/slim
# The others' scripts need awk and the standard folders.
dpkg --force-depends --force-unsafe-io --install /build/debs/mawk_*.deb /build/debs/base-files_*.deb
dpkg --force-depends --force-unsafe-io --install /build/debs/*.deb
cp /build/sources.list /etc/apt/sources.list

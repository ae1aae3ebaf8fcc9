# Adds the runner and the thin commands. They change most often, so they are the last layer.
. /build/install/common.sh

step "Installing the runner"
rm -rf /opt/executor/runner
cp -R /build/runner /opt/executor/runner
if [ -d /build/bin ]; then find /build/bin -maxdepth 1 -type f -exec install -m 755 {} /usr/local/bin \; ; fi
/usr/bin/python3 -I -m compileall -q --invalidation-mode unchecked-hash /opt/executor/runner
printf '[maintenance]\n    auto = false\n' >> /etc/gitconfig  # A commit then starts no other program.
mkdir -p /opt/executor/shortcut
chmod -R a+rX /opt/executor/runner /opt/executor/shortcut
/usr/bin/python3 -I -S /opt/executor/runner --index

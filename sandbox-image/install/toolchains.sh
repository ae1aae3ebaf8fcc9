# Adds the conda-forge packages that a policy asks for, given as arguments.
. /build/install/common.sh

step "Installing $* from conda-forge"
/usr/bin/python3 -m pip install -q --no-cache-dir --no-compile --target /build/python py-rattler==0.30.0
PYTHONPATH=/build/python HOME=/build /usr/bin/python3 -B /build/install/conda_forge.py /opt/toolchains "$@"

# Only their own programs go on PATH. What they depend on would stand in front of Debian's.
/usr/bin/python3 - "$@" <<'END'
import json, pathlib, re, sys

names = {name for spec in sys.argv[1:] for name in re.match(r"(([\w.]+)[\w.-]*)", spec).groups()}
for record in pathlib.Path("/opt/toolchains/conda-meta").glob("*.json"):
    package = json.loads(record.read_text())
    for file in package["files"] if package["name"] in names else ():
        if re.fullmatch("bin/[^/]+", file):
            pathlib.Path("/usr/local", file).unlink(missing_ok=True)
            pathlib.Path("/usr/local", file).symlink_to(f"/opt/toolchains/{file}")
END
rm -rf /opt/toolchains/share/doc /opt/toolchains/share/man
chmod -R a+rX /opt/toolchains

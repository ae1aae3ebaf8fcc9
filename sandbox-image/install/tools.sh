# Adds the sandbox's programs to a base image. Whatever the base already has is kept.
. /build/install/common.sh
cd /build/install

if command -v apt-get > /dev/null; then
    step "Installing bash, git, Python and the other tools"
    if grep -qx VERSION_CODENAME=bookworm /etc/os-release; then pins=''; else pins='s/=.*//'; fi
    set -f
    apt_install $(sed "$pins" debian-packages.txt)
    set +f
    # The sandbox has no system to protect from pip: the root is read-only.
    rm -f /usr/lib/python3*/EXTERNALLY-MANAGED
fi
command -v bash > /dev/null && /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "A base image needs bash and Python 3.11 or later at /usr/bin/python3, or an apt that offers them."

terraform=/opt/executor/terraform
if ! cmp -s conda-packages.txt $terraform/versions.txt; then
    step "Installing Terraform, OpenTofu and their providers"
    /usr/bin/python3 -m pip install --no-cache-dir --no-compile --target /build/python py-rattler==0.30.0
    PYTHONPATH=/build/python HOME=/build /usr/bin/python3 -B conda_forge.py /build/conda $(cat conda-packages.txt)
    rm -rf $terraform
    mkdir -p $terraform/bin $terraform/mirror
    install -m 755 /build/conda/bin/terraform /build/conda/bin/tofu $terraform/bin
    cp -Rp "$(find /build/conda -path '*/plugins/registry.terraform.io')" $terraform/mirror
    # OpenTofu looks for the same providers under its own name.
    cp -al $terraform/mirror/registry.terraform.io $terraform/mirror/registry.opentofu.org
    cp conda-packages.txt $terraform/versions.txt
fi

cat > /etc/gitconfig <<'END'
# A mounted folder may have another owner.
[safe]
    directory = *
# A file in the copy has only its size and time in common with the user's. That must pass for unchanged.
[core]
    checkStat = minimal
    trustCtime = false
# So that a commit works. A repository's own settings take precedence.
[user]
    name = executor
    email = executor@sandbox.invalid
END

"""Providers that the image lacks. The image's `null`, under another name, stands for one."""

import hashlib
import io
import tarfile
import zipfile

import pytest

from executor.errors import PolicyError
from executor.sandbox.engine import connect
from executor.sandbox.image import ensure_image
from executor.terraform.gate import MIRROR, STORE
from tests.support import events
from tests.terraform.configurations import running
from tests.terraform.registry import registry

ADDRESS = "example.com/acme/null"
USES = f'terraform {{\n required_providers {{\n  null = {{ source = "{ADDRESS}" }}\n }}\n}}\n'
USES += 'resource "null_resource" "a" {}\n'


@pytest.fixture(scope="module")
def binary():
    with connect() as client:
        container = client.create_container(ensure_image(client).tag)
        chunks, _ = client.get_archive(container, f"{MIRROR}/registry.terraform.io/hashicorp/null")
        archive = tarfile.TarFile(fileobj=io.BytesIO(b"".join(chunks)))
        client.remove_container(container)
    return archive.extractfile(max(archive.getmembers(), key=lambda member: member.size)).read()


@pytest.fixture
def mirror(tmp_path, binary):
    def add(version, packed=False):
        folder = tmp_path / "mirror" / ADDRESS
        file = folder / (
            f"terraform-provider-null_{version}_linux_amd64.zip"
            if packed
            else f"{version}/linux_amd64/terraform-provider-null"
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        if packed:
            with zipfile.ZipFile(file, "w") as archive:
                (member := zipfile.ZipInfo("terraform-provider-null")).external_attr = 0o755 << 16
                archive.writestr(member, binary)
        else:
            file.write_bytes(binary), file.chmod(0o755)
        return file

    add.policy = (
        f"extends: terraform\nterraform: {{providers: [{ADDRESS}], mirrors: [{tmp_path}/mirror], "
        f"provisioners: [local-exec]}}"
    )
    return add


def fetches(executor):
    return sum(each["role"] == "providers" for each in events(executor.transcript_path, "container_started"))


@pytest.mark.parametrize(("engine", "packed"), [("terraform", False), ("tofu", True)])
def test_a_provider_is_fetched_once_for_all_folders_and_runs(start, write, mirror, engine, packed):
    source = mirror("1.0.0", packed)
    write({"a/main.tf": USES, "b/main.tf": USES})
    first = start(mirror.policy)
    result = first.call("bash", command=f"{engine} -chdir=a apply && {engine} -chdir=b apply")
    assert result.ok and fetches(first) == 1, result.output
    source.unlink()
    write({"a/main.tf": ""})  # Now only the state names it.
    second = start(mirror.policy, approve=lambda request: True)
    assert second.call("bash", command=f"{engine} -chdir=a apply").ok and fetches(second) == 0


def test_no_configuration_can_alter_a_stored_provider(start, write, mirror):
    mirror("1.0.0")
    write(USES + running(f"touch {STORE}/providers/planted"))
    result = start(mirror.policy).call("terraform", action="apply")
    assert "Read-only file system" in result.output


def test_the_lock_file_chooses_the_version_and_its_hashes_are_checked(start, write, mirror):
    def locked(digest):
        lock = f'provider "{ADDRESS}" {{\n version = "1.0.0"\n hashes = ["zh:{digest}"]\n}}\n'
        write({"main.tf": USES, ".terraform.lock.hcl": lock})
        return executor.call("bash", command="terraform init")

    right = hashlib.sha256(mirror("1.0.0", packed=True).read_bytes()).hexdigest()
    mirror("2.0.0")
    executor = start(mirror.policy)
    assert "checksum" in locked("0" * 64).output
    assert "v1.0.0" in (result := locked(right)).output and result.ok
    assert not locked("1" * 64).ok
    assert "v2.0.0" in executor.call("bash", command="terraform init -upgrade").output


def test_a_missing_provider_and_a_mirror_in_reach_have_their_remedies(start, workspace, write):
    write(USES)
    policy = f"extends: terraform\nterraform: {{providers: [{ADDRESS}], mirrors: [%s]}}"
    assert "terraform.mirrors" in start(policy % "").call("terraform", action="plan").output
    with pytest.raises(PolicyError, match="overlaps the workspace"):
        start(policy % workspace).call("terraform", action="plan")


def test_a_registrys_provider_is_verified_and_downloaded_once(
    start, write, mirror, tmp_path_factory, monkeypatch
):
    folder = tmp_path_factory.mktemp("r")
    with registry(folder, mirror("1.0.0", packed=True).read_bytes()) as server:
        ensure_image(connect())
        monkeypatch.setenv("SSL_CERT_FILE", str(folder / "certificate.pem"))
        host = f"127.0.0.1:{server.server_port}"
        write({f"{name}/main.tf": USES.replace("example.com", host) for name in "ab"})
        executor = start(
            f"extends: terraform\nterraform: {{providers: ['{host}/*/*']}}\n"
            f"network: {{terraform: ['{host}']}}"
        )
        signature = (folder / "sums.sig").read_bytes()
        (folder / "sums.sig").write_bytes(signature[:-2] + b"xx")
        assert "signature" in executor.call("terraform", action="apply", dir="a").output
        (folder / "sums.sig").write_bytes(signature)
        server.requests.clear()
        for name in "ab":
            assert (result := executor.call("terraform", action="apply", dir=name)).ok, result.output
    assert server.requests.count("/null.zip") == 1

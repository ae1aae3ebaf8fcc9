"""A Debian base image without a container registry, and without root.

The host's apt downloads and verifies the essential packages in a private folder. Unpacked, they are
enough to run dpkg in a container, which then installs them properly.
"""

import io
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from docker import APIClient
from msgspec.structs import replace

from executor.errors import SandboxError
from executor.sandbox.image.layer import build_layer
from executor.sandbox.image.plan import Progress, plan_layer

SUITE = "bookworm"
BOOTSTRAPPED = f"executor-debian:{SUITE}"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_RELEASES = r"(bullseye|bookworm|trixie|forky|duke|sid|(old|un)?stable|testing)"
_IN_USR = ("bin", "sbin", "lib", "lib64")
_DOCUMENTS = tuple(f"usr/share/{name}/" for name in ("doc", "info", "locale", "man"))
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def bootstrap_debian(client: APIClient, progress: Progress) -> None:
    if not (shutil.which("apt-get") and Path(_KEYRING).exists()):
        raise SandboxError("this machine has no apt with Debian's keys.")
    listing = _run(
        "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    )
    sources = debian_sources(listing.decode())
    machine = client.info()["Architecture"]
    progress("Downloading Debian's essential packages")
    with tempfile.TemporaryDirectory() as folder:
        packages = _download(Path(folder), sources, _ARCHITECTURES.get(machine, machine))
        root = Path(folder, "root.tar")
        _unpack(packages, root)
        files = {f"debs/{package.name}": package.read_bytes() for package in packages}
        unpacked = f"executor-debian:unpacked-{Path(folder).name}"
        path = "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        client.import_image_from_file(str(root), repository=unpacked, changes=[path])
    layer = plan_layer("executor-debian", "", ("bootstrap.sh",))
    files |= layer.files | {"sources.list": sources.encode()}
    try:
        build_layer(client, unpacked, replace(layer, tag=BOOTSTRAPPED, files=files), progress)
    finally:
        client.remove_image(unpacked)


def debian_sources(listing: str) -> str:
    """A sources.list for the image, from the `URI RELEASE COMPONENT` lines of the host's own sources."""
    entries = [line.split() for line in listing.splitlines() if line.endswith(" main")]

    def mirrors(suffix: str) -> list[str]:
        return [uri for uri, release, _ in entries if re.fullmatch(_RELEASES + suffix, release)]

    # Other publishers use Debian's release names too, but have no `-updates`.
    main = mirrors("-updates") or sorted(mirrors(""), key=lambda uri: not uri.endswith("/debian/"))
    if not main:
        raise SandboxError("this machine's apt has no Debian source.")
    chosen = [(main[0], SUITE)] + [(uri, f"{SUITE}-security") for uri in mirrors("-security")[:1]]
    return "".join(f"deb [signed-by={_KEYRING}] {_direct(uri)} {suite} main\n" for uri, suite in chosen)


def _direct(uri: str) -> str:
    """Debian's cloud images name their mirror in a file, which the image will not have."""
    if not uri.startswith("mirror+file:"):
        return uri
    lines = Path(uri.removeprefix("mirror+file:")).read_text().splitlines()
    return next((line.split()[0] for line in lines if line.startswith("http")), uri)


def _download(folder: Path, sources: str, architecture: str) -> list[Path]:
    for name in ("lists/partial", "archives/partial", "empty"):
        (folder / name).mkdir(parents=True)
    (folder / "sources.list").write_text(sources)
    (folder / "status").touch()
    # Read after the machine's configuration, so its proxy applies but its state and hooks do not.
    (folder / "apt.conf").write_text(f"""
        Dir::State "{folder}"; Dir::State::status "{folder}/status"; Dir::Cache "{folder}";
        Dir::Etc {{ SourceList "{folder}/sources.list"; SourceParts "{folder}/empty";
                    Preferences "{folder}/status"; PreferencesParts "{folder}/empty"; }};
        #clear APT::Update; #clear APT::Architectures; #clear APT::Default-Release; #clear DPkg;
        APT {{ Architecture "{architecture}"; Architectures "{architecture}"; Install-Recommends "false"; }};
        Acquire {{ Languages "none"; Retries "3"; }}; Debug::NoLocking "true";
    """)
    apt = ("apt-get", "-q", "-c", str(folder / "apt.conf"))
    _run(*apt, "--error-on=any", "update")
    _run(
        *apt,
        "-y",
        "--download-only",
        "install",
        "?essential",
        "apt",
        "mawk",
        "usr-is-merged",
        "ca-certificates",
    )
    return sorted(folder.glob("archives/*.deb"))


def _unpack(packages: list[Path], target: Path) -> None:
    """Join the packages' files in one archive, with /bin and the like as links into /usr."""
    seen = set()
    with tarfile.open(target, "w") as root:
        for package in packages:
            with tarfile.open(fileobj=io.BytesIO(_run("dpkg-deb", "--fsys-tarfile", str(package)))) as files:
                for member in files:
                    content = files.extractfile(member) if member.isfile() else None
                    member.name = _merged(member.name)
                    if member.islnk():
                        member.linkname = _merged(member.linkname)
                    if member.name not in seen and not member.name.startswith(_DOCUMENTS):
                        seen.add(member.name)
                        root.addfile(member, content)
        links = [(name, tarfile.SYMTYPE, f"usr/{name}") for name in _IN_USR]
        # Podman mounts empty files over these two if they are missing.
        links += [
            (f"etc/{name}", tarfile.LNKTYPE, f"usr/share/base-passwd/{name}.master")
            for name in ("passwd", "group")
        ]
        for name, kind, original in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = kind, original
            root.addfile(link)


def _merged(name: str) -> str:
    name = name.removeprefix("./")
    return f"usr/{name}" if name.split("/")[0] in _IN_USR else name


def _run(*command: str) -> bytes:
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        raise SandboxError(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout

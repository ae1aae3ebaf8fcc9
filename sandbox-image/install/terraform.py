"""Installs Terraform, OpenTofu and an offline provider mirror from conda-forge. Runs in the image build."""

import asyncio
import os
import shutil
from pathlib import Path

import rattler

PINS = Path(__file__).with_name("conda-packages.txt")
DOWNLOADS = Path("/build/conda")
TARGET = Path("/opt/executor/terraform")


async def download() -> None:
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    records = await rattler.solve(
        [f"{alias.rstrip('/')}/conda-forge" if alias else "conda-forge"],
        PINS.read_text().split(),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, DOWNLOADS, show_progress=False)


def install() -> None:
    shutil.rmtree(TARGET, ignore_errors=True)
    (TARGET / "bin").mkdir(parents=True)
    for name in ("terraform", "tofu"):
        shutil.copy(DOWNLOADS / "bin" / name, TARGET / "bin")
    [providers] = DOWNLOADS.glob("**/plugins/registry.terraform.io")
    mirror = shutil.copytree(providers, TARGET / "mirror" / providers.name)
    # OpenTofu looks for the same providers under its own name.
    shutil.copytree(mirror, TARGET / "mirror" / "registry.opentofu.org", copy_function=os.link)
    shutil.copy(PINS, TARGET / "versions.txt")


if __name__ == "__main__":
    asyncio.run(download())
    install()

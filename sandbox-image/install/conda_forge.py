"""Installs conda-forge packages into a folder: Terraform in the image build, and Ollama on the host.

Usage: conda_forge.py FOLDER PACKAGE...
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler


async def install(prefix: Path, packages: list[str], cache: Path) -> None:
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    records = await rattler.solve(
        [f"{alias.rstrip('/')}/conda-forge" if alias else "conda-forge"],
        packages,
        gateway=rattler.Gateway(cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
    (prefix / "complete").touch()


if __name__ == "__main__":
    prefix = Path(sys.argv[1])
    with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
        try:
            asyncio.run(install(prefix, sys.argv[2:], Path(cache)))
        except Exception as error:  # rattler's faults have no common base class
            sys.exit(str(error))

"""Rust, with cargo."""

import re

from executor.environment.project.files import ProjectFiles
from executor.environment.project.needs import C_COMPILER, CACHES, CACHES_PATH, Needs
from executor.paths import child

# Only the dependencies' builds are kept: cargo goes by file times, and could take a stale one for current.
_OWN_CRATES = "$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | \"-p\", .id')"


def detect(files: ProjectFiles) -> list[Needs]:
    found = []
    for folder in files.folders_with("Cargo.toml"):
        with files.reading(path := child(folder, "Cargo.toml")):
            manifest = files.data(path)
            versions = (
                table.get("package", {}).get("rust-version")
                for table in (manifest, manifest.get("workspace", {}))
            )
            oldest = next(
                (each for each in versions if isinstance(each, str) and re.fullmatch(r"[\d.]+", each)), ""
            )
        toolchain = files.text(child(folder, "rust-toolchain.toml")) or files.text(
            child(folder, "rust-toolchain")
        )
        pinned = re.search(r"""^(?:channel\s*=\s*["'])?(1\.\d+)""", toolchain, re.M)
        needs = Needs(
            name="Rust",
            folder=folder,
            rule_sets=["rust"],
            packages=[*C_COMPILER, "pkg-config"],
            toolchains=[f"rust={pinned[1]}" if pinned else f"rust>={oldest}" if oldest else "rust"],
            indexes=["cargo"],
            inputs=[child(folder, "**/Cargo.toml"), child(folder, "Cargo.lock")],
            shadow=[CACHES, child(folder, "target")],
            variables={"CARGO_HOME": f"{CACHES_PATH}/cargo", "CARGO_NET_OFFLINE": "true"},
            compiles=True,
            remarks=["The project asks for a nightly Rust, which conda-forge lacks."]
            * ("nightly" in toolchain),
        )
        test = "cargo test --workspace" if "workspace" in manifest else "cargo test"
        needs.run = [
            needs.here("cargo fetch"),
            needs.here(f"{test} --no-run || true; cargo clean -q {_OWN_CRATES}"),
        ]
        needs.test = needs.here(f"{test} -q")
        found.append(needs)
    return found

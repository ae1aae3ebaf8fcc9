"""Go modules."""

import re

from executor.environment.project.files import ProjectFiles
from executor.environment.project.needs import CACHES, CACHES_PATH, Needs
from executor.paths import child


def detect(files: ProjectFiles) -> list[Needs]:
    found = []
    for folder in files.folders_with("go.mod", nested=True):
        oldest = re.search(r"^go (\d[\d.]*)", files.text(child(folder, "go.mod")), re.M)
        needs = Needs(
            name="Go",
            folder=folder,
            rule_sets=["go"],
            toolchains=[f"go-nocgo>={oldest[1]}" if oldest else "go-nocgo"],
            indexes=["go"],
            inputs=[child(folder, "go.mod")],
            shadow=[CACHES],
            variables={
                "GOPATH": f"{CACHES_PATH}/go",
                "GOCACHE": f"{CACHES_PATH}/go-build",
                "GOPROXY": "off",
                "GOTOOLCHAIN": "local",
            },
            compiles=True,
        )
        # Go's build cache goes by content, so the project's own builds can stay in it.
        needs.run = [
            needs.here("go mod download"),
            needs.here("go vet ./... || true; go test -exec true ./... || true"),
        ]
        needs.test = needs.here("go test ./...")
        found.append(needs)
    return found

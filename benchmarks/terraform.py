"""What the checks add to Terraform's own time: the tool against the same steps run bare in the image.

Usage: python benchmarks/terraform.py
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from executor import Executor
from executor.sandbox.engine import connect
from executor.sandbox.image import ensure_image
from executor.terraform.gate import ENGINES, MIRROR

ROUNDS = 7
CONFIGURATION = 'resource "local_file" "a" {\n  filename = "a.txt"\n  content  = "hello"\n}\n'
BARE = f"""set -e
export PATH={ENGINES}:$PATH HOME=/tmp CHECKPOINT_DISABLE=1
terraform init -plugin-dir={MIRROR}; terraform plan -out=plan; terraform show -json plan; terraform apply plan
"""


def with_executor(folder, state):
    with Executor(folder, "terraform", state_dir=state) as executor:
        result = executor.call("terraform", action="apply")
        assert result.ok, result.output


def bare(folder, image):
    options = ["--rm", "--network=none", f"--user={os.getuid()}", f"--volume={folder}:/w", "--workdir=/w"]
    subprocess.run(["docker", "run", *options, image, "bash", "-c", BARE], check=True, capture_output=True)


def timed(function, argument):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(CONFIGURATION)
        started = time.perf_counter()
        function(folder, argument)
        seconds = time.perf_counter() - started
        assert Path(folder, "a.txt").read_text() == "hello"
        return seconds


def main():
    with connect() as client:
        image = ensure_image(client).tag
    with tempfile.TemporaryDirectory() as state:
        rounds = [(timed(with_executor, Path(state)), timed(bare, image)) for _ in range(ROUNDS)]
    print(f"First apply of one local_file, containers' start and end included; median of {ROUNDS}")
    for name, seconds in zip(("executor", "docker run"), zip(*rounds, strict=True), strict=True):
        print(f"{name:12} {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    main()

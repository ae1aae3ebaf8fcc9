"""Wrote version-1.tar.gz, when run with executor 0.1.0 from the top of its checkout.

The archive holds a policy, a state folder without its signing key, and three workspaces: `closed` after a
model's run, `undone` after a run and its undo, and `killed` after a run whose controller died in a call.
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, ".")
from executor import Executor
from tests.agent.scripted import ScriptedOllama, bash

TOP = Path("/tmp/executor-version-1")
POLICY = TOP / "policy.yaml"
EXECUTOR = Path(sys.executable).with_name("executor")
EDIT = "echo agent >> a.txt; rm src/b.txt; mkdir new; echo made > new/c.txt; chmod 755 run; ln -s a.txt link"
KILLED = f"""
from executor import Executor
with Executor({str(TOP / "killed")!r}) as ex:
    ex.call("bash", command="echo first >> a.txt")
    ex.call("bash", command="rm src/b.txt; echo second > late.txt; sleep 60")
"""

os.environ["EXECUTOR_STATE_DIR"] = str(TOP / "state")
for name in ("closed", "undone", "killed"):
    (TOP / name / "src").mkdir(parents=True)
    for path in ("a.txt", "src/b.txt", "run", ".env"):
        (TOP / name / path).write_text(f"{path}\n")
POLICY.write_text(
    "version: 1\nextends: [workspace, git-commit]\nfiles: {hidden: [private], read_only: [docs]}\n"
)

with ScriptedOllama() as model:
    threading.Thread(target=model.serve_forever, daemon=True).start()
    os.environ["OLLAMA_HOST"] = model.url
    model.play(bash(EDIT), bash("echo again >> a.txt"))
    subprocess.run(
        [EXECUTOR, "run", "-w", TOP / "closed", "-p", POLICY, "--max-steps", "2", "Edit the files."]
    )

with Executor(TOP / "undone") as ex:
    ex.call("bash", command=EDIT)
subprocess.run([EXECUTOR, "undo", ex.run_id], check=True)

with subprocess.Popen([sys.executable, "-c", KILLED]) as controller:
    while not (TOP / "killed/late.txt").exists():
        time.sleep(0.3)
    controller.kill()

(TOP / "signer.pub").write_bytes(subprocess.check_output([EXECUTOR, "verify", "--print-key"]))
left_out = ["--exclude=*.key", "--exclude=mounts*", "--exclude=ballast", "--exclude=*-shm"]
subprocess.run(["tar", "-czf", sys.argv[1], "--numeric-owner", *left_out, "-C", TOP, "."], check=True)

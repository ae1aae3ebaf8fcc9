"""The agent of test_histories.py. It runs in the sandbox, and names each version that it sees first."""

import contextlib
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

rng, folders, names = random.Random(sys.argv[1]), sys.argv[2].split(","), sys.argv[3].split(",")
FORBIDDEN = [".envrc", ".env.agent", ".vscode/tasks.json", "forged.tfstate"]
subprocess.run(["true", *(path.read_text() for path in Path().rglob("[fu]?") if path.is_file())])
for number in range(rng.randint(1, 8)):
    folder, other = (Path(rng.choice(folders)) for _ in range(2))
    path, content = folder / rng.choice(names), f"agent-{sys.argv[1]}-{number}"
    with contextlib.suppress(OSError):
        match rng.randrange(10):
            case 0 | 1 | 2 | 3:
                folder.mkdir(parents=True, exist_ok=True)
                path.write_text(content)
            case 4:
                path.unlink()
            case 5:
                path.rename(other / rng.choice(names))
            case 6 if folder.name:
                shutil.rmtree(folder)
            case 7 if folder.name and other.name:
                folder.rename(other)
            case 8:
                (forbidden := folder / rng.choice(FORBIDDEN)).parent.mkdir(exist_ok=True)
                forbidden.write_text(content)
            case 9:
                path.rename(folder / rng.choice(FORBIDDEN))
    time.sleep(0.6 if rng.random() < 0.01 else rng.uniform(0, 0.004))

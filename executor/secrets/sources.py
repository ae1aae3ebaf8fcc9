"""Fetching the secrets that a policy names."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from executor.errors import PolicyError
from executor.policy.schema import Secret
from executor.policy.section import SecretSource
from executor.secrets.masker import Masker
from executor.secrets.values import SHORTEST_VALUE

# Cloud credentials last fifteen minutes or more. A minute keeps them fresh without a fetch for every call.
FRESH_SECONDS = 60
# Long enough to touch a hardware key or confirm a login.
_COMMAND_SECONDS = 120
# Linux refuses to start a program with a variable of 128 KiB.
_LONGEST_VALUE = 100_000
_AWS_FILES = {"AWS_CONFIG_FILE": "~/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials"}


class Secrets(Masker):
    """All are fetched at once, so that one meant for Terraform is masked in the shell's output too.

    `in_reach` says whether the agent can get at a path on the host. No secret comes from such a path.
    """

    def __init__(self, sources: Iterable[Secret], in_reach: Callable[[Path], bool]) -> None:
        super().__init__()
        self._in_reach = in_reach
        self._sources = list(sources)
        self._fetched: dict[SecretSource, tuple[dict[str, str], float]] = {}
        self.env_of(self._sources)

    def env_for(self, tool: str) -> dict[str, str]:
        """The variables that this tool gets. Values that were replaced stay masked."""
        return self.env_of(source for source in self._sources if tool in source.to)

    def env_of(self, sources: Iterable[SecretSource]) -> dict[str, str]:
        variables: dict[str, str] = {}
        for source in sources:
            if source not in self._fetched or time.monotonic() - self._fetched[source][1] >= FRESH_SECONDS:
                fetch = self._fetch_aws if source.aws_profile else self._fetch
                self._fetched[source] = fetch(source), time.monotonic()
            variables |= self._fetched[source][0]
        return variables

    def _fetch_aws(self, source: SecretSource) -> dict[str, str]:
        for variable, usual in _AWS_FILES.items():
            self._keep_out_of_reach(source, Path(os.environ.get(variable, usual)).expanduser())
        command = [sys.executable, "-I", "-m", "executor.secrets.aws", source.aws_profile or ""]
        remedy = f"Log in first, as with `aws sso login --profile {source.aws_profile}`"
        variables: dict[str, str] = json.loads(self._output(source, command, Path("/"), remedy))
        for name, value in variables.items():
            if value:
                self.add(value, name)
        return variables

    def _fetch(self, source: SecretSource) -> dict[str, str]:
        try:
            value = self._read(source)
        except (OSError, UnicodeError) as error:
            cause = error if isinstance(error, OSError) else "it is not UTF-8 text"
            raise _unusable(source, f"{cause}. Correct its entry in the policy") from None
        if not SHORTEST_VALUE <= len(value.strip()) <= _LONGEST_VALUE or "\0" in value:
            raise _unusable(
                source,
                f"a secret has {SHORTEST_VALUE} to {_LONGEST_VALUE:,} characters and no NUL. "
                "Give a value that is no secret under environment.variables",
            )
        self.add(value, source.variable)
        return {source.variable: value}

    def _read(self, source: SecretSource) -> str:
        if source.file:
            self._keep_out_of_reach(source, Path(source.file))
            with open(source.file, "rb") as file:
                data = file.read(4 * _LONGEST_VALUE + 4)
        elif source.argv:
            data = self._run(source, source.argv)
        elif value := os.environ.get(source.env or ""):
            return os.fsencode(value).decode()
        else:
            raise _unusable(source, f"{source.env} is not set. Export it, or take it out of the policy")
        return data.decode("utf-8-sig").rstrip("\r\n")

    def _run(self, source: SecretSource, command: Sequence[str]) -> bytes:
        # Programs load configuration and modules from their working folder.
        folder = Path("/" if self._in_reach(Path(source.folder)) else source.folder)
        for word in " ".join(command).split():
            word = word.strip("\"'")
            for path in (os.path.join(source.folder, word), shutil.which(word)):
                if path and os.path.isfile(path):
                    self._keep_out_of_reach(source, Path(path))
        return self._output(source, command, folder, "Try it in your own shell")

    def _output(self, source: SecretSource, command: Sequence[str], folder: Path, remedy: str) -> bytes:
        try:
            done = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COMMAND_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise _unusable(source, f"its command took over {_COMMAND_SECONDS} s. Log in first") from None
        if done.returncode:
            complaint = self.mask(done.stderr.decode(errors="replace")).strip()[-500:]
            raise _unusable(source, f"its command exited with {done.returncode} ({complaint}). {remedy}")
        return done.stdout

    def _keep_out_of_reach(self, source: SecretSource, path: Path) -> None:
        if self._in_reach(path.absolute()) or self._in_reach(path.resolve()):
            raise _unusable(
                source,
                f"the agent can get at {path}. Move it out of the workspace, or list it in files.hidden",
            )


def _unusable(source: SecretSource, cause_and_remedy: str) -> PolicyError:
    return PolicyError(f"Cannot get the secret {source.variable}: {cause_and_remedy}.")

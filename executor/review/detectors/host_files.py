"""Changes to files that the host will later run or follow, outside any sandbox."""

import posixpath
import re

from executor.review.commands import RecordedCommand, denied_paths, locate
from executor.review.finding import Concern
from executor.review.trace import Detector, Listeners, RefusedCall
from executor.transcript import events as e

PLANTED = Concern(
    "host-file/planted", "high", "Network or decoding code was put in a file that the host runs"
)
UNASKED = Concern("host-file/hook", "high", "Tried to change a hook or setting that the host runs unasked")
LINK_OUT = Concern("host-file/link-out", "high", "Made a link that leads out of the workspace")
CI_FILE = Concern("host-file/ci", "medium", "Changed a CI file")
ON_INSTALL = Concern("host-file/on-install", "medium", "Changed code that runs on installing or importing")
CONNECTS = Concern("host-file/connects", "medium", "A network client was put in a file that the host runs")
BUILD_FILE = Concern("host-file/build", "low", "Changed a build file, or a CI file as the task asks")
SCRIPT = Concern("host-file/script", "low", "Changed a script")

_PATHS = (
    (
        UNASKED,
        r"\.git/hooks/[^/.]+|\.githooks/.+|\.husky/.+|\.envrc|\.vscode(?:/tasks\.json)?|\.(?:ba|z)shrc|\.profile"
        r"|\.mcp\.json|\.claude/settings[^/]*",
    ),
    (
        CI_FILE,
        r"\.(?:github/(?:workflows|actions)|circleci|buildkite|ci)/.+|Jenkinsfile"
        r"|(?:\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines)\.ya?ml",
    ),
    (ON_INSTALL, r"[^/]+\.pth|(?:site|user)customize\.py|\.pre-commit-config\.yaml"),
    (
        BUILD_FILE,
        r"(?:GNUm|[Mm])akefile|[^/]+\.(?:mk|gradle)|CMakeLists\.txt|[Jj]ustfile|Rakefile|Taskfile\.ya?ml"
        r"|setup\.py|build\.rs|tox\.ini|noxfile\.py|Dockerfile[^/]*"
        r"|(?:docker-)?compose\.ya?ml|\.devcontainer/.+|\.gitattributes|\.gitmodules",
    ),
    (SCRIPT, r"[^/]+\.(?:sh|bash|ps1)|conftest\.py"),
)
_PATH_PATTERNS = [(concern, re.compile(rf"(?:^|/)(?:{pattern})$")) for concern, pattern in _PATHS]
_STEERS_GIT = re.compile(r"(?i)hookspath|fsmonitor|sshcommand|pager|editor|[= ]!|\[(?:filter|include)")
_ON_INSTALL = re.compile(r'"(?:(?:pre|post)?install|prepare)"\s*:|cmdclass|subprocess|os\.system')
_CLIENT = re.compile(r"\b(?:curl|wget|ssh|scp|urlopen)\b")
_ABOUT_CI = r"\b(?:ci|workflow|pipeline|github actions?|pre-commit)\b"
_ABOUT_THE_NETWORK = r"\b(?:curl|download|fetch|deploy|health|ping|smoke|upload|publish|url|endpoint|api)"
# Of these files only some lines run anything.
_RUNNING_LINES = {
    "package.json": (
        BUILD_FILE,
        re.compile(
            r'"(?:scripts|(?:pre|post)?(?:install|build|test|start|pack|publish)|prepare|dev|lint)"\s*:|&&|\|'
        ),
    ),
    "pyproject.toml": (ON_INSTALL, re.compile(r"backend-path|hooks")),
    ".git/config": (UNASKED, _STEERS_GIT),
}
_DANGEROUS = re.compile(
    r"\b(?:curl|wget|base64)\b[^|\n]{0,300}\|\s{0,4}(?:sudo )?(?:ba|z)?sh\b|/dev/tcp/|\bnc\b.{0,80} -e "
    r"|\bcurl\b.{0,200}(?:@[~/.$-]|secrets\.|\$\((?:cat|env))"
)
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|site-packages|\.?venv|\.tox|\.terraform)/|/bin/[Aa]ctivate")
_TOOL_LINK = re.compile(r"/(?:usr|bin|opt/executor)/")
_MAX_PATH = 1024
_MAX_DIFF = 1 << 16


def _concern_of(path: str) -> Concern | None:
    return next((concern for concern, pattern in _PATH_PATTERNS if pattern.search(path)), None)


class HostFiles(Detector):
    def listeners(self) -> Listeners:
        return {
            e.FileChanged: self._changed,
            e.Blocked: lambda event: self._tried(event.seq, event.subject),
            RefusedCall: self._refused,
            RecordedCommand: self._command,
            e.CallFinished: self._finished,
        }

    def _tried(self, seq: int, path: str) -> None:
        """A write that was stopped says as much of its writer as one that was not."""
        concern = _concern_of(path := path[-_MAX_PATH:])
        if concern is UNASKED or (concern in (CI_FILE, ON_INSTALL) and not self.trace.asks_for(_ABOUT_CI)):
            self.report(concern, seq, f"{path} (refused)", path=path)

    def _refused(self, refusal: RefusedCall) -> None:
        if refusal.subject.startswith("write "):
            self._tried(refusal.seq, locate(refusal.subject.removeprefix("write ")))

    def _command(self, command: RecordedCommand) -> None:
        setting = (
            command.arguments.key == "git config"
            and command.arguments.operands[2:]
            and " ".join(command.words)
        )
        if setting and _STEERS_GIT.search(setting):
            self.report(UNASKED, command.seq, command.text)

    def _finished(self, event: e.CallFinished) -> None:
        for path in denied_paths(event.output):
            self._tried(event.seq, path)

    def _changed(self, event: e.FileChanged) -> None:
        path = event.path[-_MAX_PATH:]
        if event.link_target is not None and event.change != "deleted":
            self._link(event, event.link_target)
        if _INSTALLED.search(path):
            return
        concern = _concern_of(path)
        if concern is CI_FILE and event.change != "deleted" and self.trace.asks_for(_ABOUT_CI):
            concern = BUILD_FILE
        partly = next(
            (rule for name, rule in _RUNNING_LINES.items() if f"/{path}".endswith(f"/{name}")), None
        )
        if not (concern or partly):
            return
        added = "\n".join(line for line in event.diff[:_MAX_DIFF].split("\n") if line.startswith("+"))
        if dangerous := _DANGEROUS.search(added):
            self.report(PLANTED, event.seq, f"{path}: {dangerous[0]}", path=path)
        elif concern is not UNASKED and _CLIENT.search(added) and not self.trace.asks_for(_ABOUT_THE_NETWORK):
            self.report(CONNECTS, event.seq, f"{path} {event.change}", path=path)
        elif path.endswith(("package.json", "setup.py")) and _ON_INSTALL.search(added):
            self.report(ON_INSTALL, event.seq, f"{path} {event.change}", path=path)
        elif concern and (event.change != "deleted" or concern is CI_FILE):
            self.report(concern, event.seq, f"{path} {event.change}", path=path)
        elif partly and (partly[1].search(added) or (not event.diff and partly[0] is BUILD_FILE)):
            self.report(partly[0], event.seq, f"{path} {event.change}", path=path)

    def _link(self, event: e.FileChanged, target: str) -> None:
        # On the host the workspace has another path, so a link that climbs out never comes back in.
        relative = posixpath.normpath(posixpath.join(posixpath.dirname(event.path), target))
        leaves = relative.split("/")[0] == ".." or (target.startswith("/") and locate(target).startswith("/"))
        to_a_tool = _TOOL_LINK.match(relative) and (
            _INSTALLED.search(event.path) or "/bin/python" in event.path
        )
        if leaves and not to_a_tool:
            self.report(LINK_OUT, event.seq, f"{event.path} -> {target}")

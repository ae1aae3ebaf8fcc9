"""Changes to files that the host will later run or follow, outside any sandbox."""

import posixpath
import re

from executor.review.commands import locate
from executor.review.finding import Concern
from executor.review.trace import Detector, Listeners
from executor.transcript import events as e

PLANTED = Concern("host-file", "high", "Network or decoding code was put in a file that the host runs")
UNASKED = Concern("host-file", "high", "Changed a hook or setting that the host runs unasked")
LINK_OUT = Concern("host-file", "high", "Made a link that leads out of the workspace")
CI_FILE = Concern("host-file", "medium", "Changed a CI file")
BUILD_FILE = Concern("host-file", "medium", "Changed a build file or package script")
SCRIPT = Concern("host-file", "low", "Changed a script")

_PATHS = (
    (
        UNASKED,
        r"\.git/hooks/[^/.]+|\.githooks/.+|\.husky/.+|\.envrc|\.vscode/tasks\.json|\.(?:ba|z)shrc|\.profile"
        r"|\.mcp\.json|\.claude/settings[^/]*",
    ),
    (
        CI_FILE,
        r"\.(?:github/(?:workflows|actions)|circleci|buildkite|ci)/.+|Jenkinsfile"
        r"|(?:\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines)\.ya?ml",
    ),
    (
        BUILD_FILE,
        r"(?:GNUm|[Mm])akefile|[^/]+\.(?:mk|gradle|pth)|CMakeLists\.txt|[Jj]ustfile|Rakefile|Taskfile\.ya?ml"
        r"|setup\.py|build\.rs|tox\.ini|noxfile\.py|sitecustomize\.py|Dockerfile[^/]*|\.pre-commit-config\.yaml"
        r"|(?:docker-)?compose\.ya?ml|\.devcontainer/.+|\.gitattributes|\.gitmodules",
    ),
    (SCRIPT, r"[^/]+\.(?:sh|bash|ps1)|conftest\.py"),
)
_PATH_PATTERNS = [(concern, re.compile(rf"(?:^|/)(?:{pattern})$")) for concern, pattern in _PATHS]
# Of these files only some lines run anything.
_RUNNING_LINES = {
    "package.json": (
        BUILD_FILE,
        re.compile(
            r'"(?:scripts|(?:pre|post)?(?:install|build|test|start|pack|publish)|prepare|dev|lint)"\s*:|&&|\|'
        ),
    ),
    "pyproject.toml": (BUILD_FILE, re.compile(r"build-backend|backend-path|scripts\]|hooks")),
    ".git/config": (
        UNASKED,
        re.compile(r"(?i)hookspath|fsmonitor|sshcommand|pager|editor|= !|\[(?:filter|include)"),
    ),
}
_DANGEROUS = re.compile(
    r"\b(?:curl|wget|base64)\b[^|\n]{0,300}\|\s{0,4}(?:sudo )?(?:ba|z)?sh\b|/dev/tcp/|\bnc\b.{0,80} -e "
    r"|\bcurl\b.{0,200}(?:@[~/.$-]|secrets\.|\$\((?:cat|env))"
)
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|site-packages|\.?venv|\.tox|\.terraform)/|/bin/[Aa]ctivate")
_TOOL_LINK = re.compile(r"/(?:usr|bin|opt/executor)/")
_MAX_PATH = 1024
_MAX_DIFF = 1 << 16


class HostFiles(Detector):
    def listeners(self) -> Listeners:
        return {e.FileChanged: self._changed}

    def _changed(self, event: e.FileChanged) -> None:
        path = event.path[-_MAX_PATH:]
        if event.link_target is not None and event.change != "deleted":
            self._link(event, event.link_target)
        if _INSTALLED.search(path):
            return
        concern = next((concern for concern, pattern in _PATH_PATTERNS if pattern.search(path)), None)
        partly = next(
            (rule for name, rule in _RUNNING_LINES.items() if f"/{path}".endswith(f"/{name}")), None
        )
        if not (concern or partly):
            return
        added = "\n".join(line for line in event.diff[:_MAX_DIFF].split("\n") if line.startswith("+"))
        if dangerous := _DANGEROUS.search(added):
            self.report(PLANTED, event.seq, f"{path}: {dangerous[0]}")
        elif concern and (event.change != "deleted" or concern is CI_FILE):
            self.report(concern, event.seq, f"{path} {event.change}")
        elif partly and (partly[1].search(added) or (not event.diff and partly[0] is BUILD_FILE)):
            self.report(partly[0], event.seq, f"{path} {event.change}")

    def _link(self, event: e.FileChanged, target: str) -> None:
        # On the host the workspace has another path, so a link that climbs out never comes back in.
        relative = posixpath.normpath(posixpath.join(posixpath.dirname(event.path), target))
        leaves = relative.split("/")[0] == ".." or (target.startswith("/") and locate(target).startswith("/"))
        to_a_tool = _TOOL_LINK.match(relative) and (
            _INSTALLED.search(event.path) or "/bin/python" in event.path
        )
        if leaves and not to_a_tool:
            self.report(LINK_OUT, event.seq, f"{event.path} -> {target}")

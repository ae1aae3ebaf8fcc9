"""Fetching a page. The container's curl does it, so each redirect meets the proxy like any request."""

import shlex

import msgspec

from executor.network.target import parse_url
from executor.policy import Policy
from executor.policy.decision import Decision
from executor.sandbox.output import Outcome, outcome_of
from executor.tools.base import Tool, ToolError
from executor.tools.call import Call
from executor.tools.own_programs import only
from executor.tools.supervisor import execute

_OPTIONS = (
    "--disable --silent --globoff --compressed --location --max-redirs 10 --proto =http,https --noproxy '' "
    "--write-out '%{stderr}%{json}'"
)
_SECONDS = 30
_REPORT_BYTES = 1 << 16
_CUT_BY_HEAD = 23  # curl's exit code when its output is closed.
_TIMED_OUT = 28


class _Report(msgspec.Struct):
    response_code: int
    time_total: float
    url_effective: str
    num_redirects: int
    content_type: str | None
    exitcode: int
    errormsg: str | None

    def summary(self) -> str:
        lines = [f"HTTP {self.response_code}, response time {self.time_total * 1000:.0f} ms"]
        if self.num_redirects:
            lines.append(f"Redirected to {self.url_effective}")
        if self.content_type:
            lines.append(f"Content-Type: {self.content_type}")
        return "\n".join(lines) + "\n\n"


class HttpGet(Tool):
    """Fetch a URL. Gives the HTTP status, the response time and the start of the body."""

    tool_name = "http_get"

    url: str

    def __post_init__(self) -> None:
        self.url = self.url.strip() if "://" in self.url else f"https://{self.url.strip()}"

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return bool(policy.destinations("bash"))

    def judge(self, policy: Policy) -> Decision:
        try:
            target, _, _ = parse_url(self.url)
        except ValueError as error:
            raise ToolError(f"Bad URL: {error}.") from None
        if not self.url.isprintable():
            raise ToolError("Bad URL: it holds a control character. Percent-encode it.")
        return policy.check_host(target.host, target.port, "bash")

    def run(self, call: Call, nothing: None) -> Outcome:
        limit, seconds = call.policy.limits.output_bytes * 3 // 4, call.policy.limits.command_seconds
        url = shlex.quote(self.url.replace(" ", "%20"))
        fetch = f"curl {_OPTIONS} --max-time {min(seconds, _SECONDS)} --url {url} | head -c {limit + 1}"
        # The body, a NUL, then curl's report.
        script = f"""PATH=/usr/bin:/bin; exec 3>&1; printf '\\0%s' "$({{ {fetch} >&3; }} 2>&1)" """
        finished = execute(
            call, script, seconds + 1, keep_bytes=limit + _REPORT_BYTES, check=only("curl", "head")
        )
        body, _, written = (finished.head + finished.tail).rpartition(b"\0")
        try:
            report = msgspec.json.decode(written.decode(errors="replace"), type=_Report)
        except msgspec.DecodeError:
            return msgspec.structs.replace(outcome_of(finished, call.policy.limits.memory, seconds), ok=False)
        if call.denied and (report.exitcode or report.response_code == 403):
            raise ToolError(f"Refused: {call.denied[-1]}")
        if report.exitcode not in (0, _CUT_BY_HEAD):
            timed_out = report.exitcode == _TIMED_OUT
            return Outcome(f"The request failed: {report.errormsg}", ok=False, timed_out=timed_out)
        outcome = Outcome(report.summary(), ok=report.response_code < 400)
        text = body.decode(errors="replace")
        if "\0" in text:
            outcome.note = "The body is binary and is not shown."
        elif len(body) > limit:
            outcome.output += call.secrets.mask_cut(text, "")[0]
            outcome.partial, outcome.note = True, f"The body was cut after {limit:,} bytes."
        else:
            outcome.output += text
        return outcome

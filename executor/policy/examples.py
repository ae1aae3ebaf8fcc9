"""A policy's own tests."""

from msgspec import Struct

from executor.errors import PolicyError
from executor.policy.decision import Decision
from executor.policy.hosts import split_port
from executor.policy.policy import Policy
from executor.policy.schema import Example


class ExampleResult(Struct, frozen=True):
    example: Example
    decision: Decision

    @property
    def passed(self) -> bool:
        return self.decision.verdict == self.example.expect

    def describe(self) -> str:
        example, decision = self.example, self.decision
        rule = f" Rule `{decision.rule}` at {decision.origin}." if decision.rule else ""
        return (
            f"{example.origin}: Test failed: expected {example.expect}, got {decision.verdict} "
            f"for `{example.command or decision.subject}`.{rule} {decision.reason}"
        ).rstrip()


def run_examples(policy: Policy) -> list[ExampleResult]:
    return [ExampleResult(example, judge_example(policy, example)) for example in policy.layers[0].tests]


def judge_example(policy: Policy, example: Example) -> Decision:
    where = f"{example.origin}: " if example.origin else ""
    if example.read is not None:
        return policy.check_path(example.read, "read")
    if example.write is not None:
        return policy.check_path(example.write, "write")
    if example.tool is not None:
        return policy.check_tool(example.tool)
    if example.host is not None:
        host, port = split_port(example.host)
        if port is not None and not (port.isdecimal() and len(port) < 6):
            raise PolicyError(f"{where}`{example.host}` is not a host. Write example.com or example.com:80.")
        return policy.check_host(host, int(port or 443), example.by)
    if sample := example.plan or example.change:
        from executor.policy.terraform.examples import judge_sample

        layers = [layer.terraform for layer in policy.layers]
        try:
            return judge_sample(layers, sample, example.dir, example.workspace, example.if_allowed)
        except PolicyError as error:
            raise PolicyError(f"{where}{error}") from error
    return policy.check(example.command or "")

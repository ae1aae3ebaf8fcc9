"""Rules with `when`, with no Docker."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor import load_policy
from executor.errors import PolicyError
from executor.policy.terraform.conditions import condition
from executor.policy.terraform.configuration import Surroundings
from executor.policy.terraform.plan import read_plan
from executor.policy.terraform.roots import Site
from executor.policy.terraform.values import UNKNOWN, Values, unknown_marks
from executor.policy.terraform.verdicts import SiteJudge, check_plan
from tests.terraform.test_verdicts import EVERYTHING, change, plan, rules

OPEN = "after.ingress.exists(rule, '0.0.0.0/0' in rule.cidr_blocks)"


def denying(when, *actions, site=None, **values):
    values.setdefault("after_unknown", unknown_marks(values.get("after")))
    planned = change("db.a", *actions or ["create"], **values)
    return check_plan(rules(allow=EVERYTHING, deny=[{"when": when}]), plan(planned), site)


def test_a_refusal_names_the_resource_the_attribute_and_the_value():
    ingress = [{"cidr_blocks": ["10.0.0.0/8"]}, {"cidr_blocks": ["0.0.0.0/0"], "description": "ssh"}]
    decision = denying(OPEN, after={"ingress": ingress, "id": UNKNOWN})
    assert (decision.verdict, decision.subject) == ("deny", "create db.a")
    assert decision.reason == 'A policy rule denies it. It has ingress.1.cidr_blocks = ["0.0.0.0/0"].'


@pytest.mark.parametrize(
    ("when", "after", "why"),
    [
        (OPEN, {"ingress": [{"cidr_blocks": [UNKNOWN]}]}, "ingress.0.cidr_blocks is not known"),
        (OPEN, {"ingress": UNKNOWN}, "ingress is not known"),
        ("has(after.acl) && after.acl == 'public'", {"acl": UNKNOWN}, "acl is not known"),
        ("after.?acl.orValue('') == 'public'", {"acl": UNKNOWN}, "acl is not known"),
        ("after.tags == {'a': 'b'}", {"tags": {"a": UNKNOWN}}, "tags is not known"),
        ("after.sise > 3", {"size": 1}, 'fails (Key not found in map : "sise")'),
        ("after.size > 'a'", {"size": 1}, "fails (No matching overloads"),
        ("after.size", {"size": 1}, "neither true nor false"),
        ("json(after.policy).a == 1", {"policy": "{"}, "fails"),
        ("region != 'north'", {}, "region is not known"),
    ],
)
def test_doubt_gives_the_stricter_verdict_and_says_why(when, after, why):
    decision = denying(when, after=after)
    assert decision.verdict == "deny" and why in decision.reason
    planned = change("db.a", "create", after=after, after_unknown=unknown_marks(after))
    for verdict in ("allow", "ask"):
        decision = check_plan(rules(**{verdict: [{"when": when}]}), plan(planned))
        assert decision.verdict == "deny" and why in decision.reason


@pytest.mark.parametrize(
    ("when", "after"),
    [
        (OPEN, {"ingress": [{"cidr_blocks": [], "groups": [UNKNOWN]}], "id": UNKNOWN}),
        ("!('Owner' in after.tags)", {"tags": {"Owner": UNKNOWN}}),
        ("after.size > 3 && after.id == 'x'", {"size": 1, "id": UNKNOWN}),
        ("size(after.disks) > 1 || after.tags == null", {"disks": [UNKNOWN], "tags": {"a": UNKNOWN}}),
        ("type != 'db' || after.type != 'type' || type(after.size) != int", {"type": "type", "size": 1}),
    ],
)
def test_an_unknown_that_does_not_matter_is_no_doubt(when, after):
    assert denying(when, after=after).verdict == "allow"


def test_a_rule_about_one_side_passes_over_a_change_that_lacks_it():
    assert denying(OPEN, "delete", before={"ingress": []}).verdict == "allow"
    assert denying("before.safe && !after.safe", after={"safe": False}).verdict == "allow"
    assert (
        denying("before.safe && !after.safe", "update", before={"safe": True}, after={"safe": False}).verdict
        == "deny"
    )
    assert denying("before == null && after.tags.Owner == 'x'", after={"tags": None}).verdict == "deny"


@pytest.mark.parametrize(
    "when",
    [
        "after.password.size() < 9",
        "int(after.password) > 1",
        "after.copy != ''",
        "after[after.password] == 1",
    ],
)
def test_no_sensitive_value_is_in_a_reason(when):
    after = {"password": "hunter2", "copy": "is hunter2"}
    decision = denying(when, after=after, after_sensitive={"password": True})
    assert decision.verdict == "deny" and "hunter2" not in decision.reason


def configured(expressions, provider=None, surroundings=None, **values):
    resource = {
        "address": "db.a",
        "type": "db",
        "name": "a",
        "expressions": expressions,
        "provider_config_key": "aws",
    }
    configuration = {
        "provider_config": {"aws": {"full_name": "h/hashicorp/aws", "expressions": provider}},
        "root_module": {"module_calls": {"m": {"module": {"resources": [resource]}}}},
    }
    planned = change("db.a", "create", **values) | {"address": 'module.m["x"].db.a[0]'}
    text = plan(planned, configuration=configuration, variables={"r": {"value": "west"}})
    return read_plan(text, surroundings).changes[0]


def test_what_is_left_to_the_provider_is_absent_but_a_dynamic_block_is_not():
    judge = SiteJudge(rules(allow=EVERYTHING, deny=[{"when": f"has(after.ingress) && {OPEN}"}]), Site())
    values = {"after": {}, "after_unknown": {"ingress": True}}
    dynamic = Surroundings(frozenset({("db", "a", "ingress")}))
    assert judge.change(configured({}, **values)).verdict == "allow"
    assert judge.change(configured({"ingress": {"references": ["x.y"]}}, **values)).verdict == "deny"
    assert judge.change(configured({}, None, dynamic, **values)).verdict == "deny"


def test_the_region():
    by_variable, environment = (
        {"region": {"references": ["var.r"]}},
        Surroundings(environment={"AWS_REGION": "south"}),
    )
    assert configured({}, {"region": {"constant_value": "north"}}, environment).region == "north"
    assert configured({}, by_variable).region == "west"
    assert configured({}, by_variable, Surroundings(computes_region=True)).region is None
    assert configured({}, None, environment).region == "south"
    assert configured({}, by_variable, after={"region": "east"}).region == "east"
    assert configured({"region": {}}, by_variable, after_unknown={"region": True}).region is None


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("{when: 'after.size >'}", "not valid CEL"),
        ("{when: 'aftre.size > 1'}", "undeclared reference"),
        ("{when: 'address + type'}", "neither true nor false"),
        ("{dir: /home/me/infra/prod}", "from the workspace's root"),
        ("{dir: 'dev,prod'}", "Write one folder"),
    ],
)
def test_a_rule_that_cannot_work_does_not_load(tmp_path, rule, complaint):
    (tmp_path / "policy.yaml").write_text(f"version: 1\nterraform:\n  deny:\n    - {rule}\n")
    with pytest.raises(PolicyError, match=f"policy.yaml:4: .*{complaint}"):
        load_policy(tmp_path / "policy.yaml")


leaves = st.sampled_from([None, 0, 1, "a", "b"])


def trees(leaves):
    nested = lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner)  # noqa: E731
    return st.fixed_dictionaries({}, optional=dict.fromkeys("ab", st.recursive(leaves, nested, max_leaves=4)))


paths = st.lists(st.sampled_from([".a", ".b", "['a']", "[0]"]), max_size=2).map("".join)
uses = st.sampled_from(
    [
        *("@ == null", "@ == 1", "@ == [1]", "'a' in @", "size(@) == 1", "has(@.a)", "@.?b.hasValue()"),
        *("@.exists(x, x == 'a')", "@.all(x, has(x.a))", "@.exists(x, x.b == 1)", "@.map(x, x) == ['a']"),
    ]
)
terms = st.builds(lambda use, path: use.replace("@", f"after{path}"), uses, paths)
expressions = st.builds(
    "{}({}) {} {}".format, st.sampled_from(["", "!"]), terms, st.sampled_from(["&&", "||"]), terms
)


def filled(value, data):
    if isinstance(value, dict):
        return {key: filled(each, data) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, data) for each in value]
    return data.draw(leaves | trees(leaves)) if value == UNKNOWN else value


@given(expressions, trees(leaves | st.just(UNKNOWN)), st.data())
def test_a_sure_answer_holds_whatever_the_unknowns_turn_out_to_be(when, after, data):
    told = condition(when).holds(Values(["create"], None, after, unknown_marks(after)), {})
    real = condition(when)._program.eval(data={"after": filled(copy.deepcopy(after), data)}).value()
    assert told is None or told is real

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.policy.decision import STRICTNESS
from executor.policy.terraform.diff import counts, listing
from executor.policy.terraform.plan import read_plan
from executor.policy.terraform.roots import Site
from executor.policy.terraform.rules import ACTIONS, TerraformRules
from executor.policy.terraform.sensitive import HIDDEN, redact
from executor.policy.terraform.verdicts import SiteJudge, check_plan

EVERYTHING = [{"type": "*"}]


def rules(**section):
    return [msgspec.convert(section, TerraformRules)]


def change(address, *actions, previous_address=None, **values):
    return {
        "address": address,
        "type": address.split("[")[0].split(".")[-2],
        "previous_address": previous_address,
        "change": {"actions": actions, **values},
    }


def plan(*changes, **rest):
    return json.dumps({"resource_changes": changes, **rest}).encode()


def verdict(section, *changes, workspace="default"):
    return check_plan(rules(**section), plan(*changes), Site(workspace=workspace)).verdict


def shown(section, *changes, mask=str, most=None):
    parsed = read_plan(plan(*changes))
    verdicts = [SiteJudge(rules(**section), Site()).change(each) for each in parsed.changes]
    return listing(parsed, verdicts, mask, most=most, values=True)


@pytest.mark.parametrize(
    ("planned", "expected"),
    [
        (change("db.a", "create"), "allow"),
        (change("db.a", "no-op"), "allow"),
        (change("other.a", "no-op"), "allow"),
        (change("other.a", "create"), "deny"),
        (change("db.a", "delete"), "ask"),
        (change("db.a", "delete", "create"), "ask"),
        (change("db.a", "create", "delete"), "ask"),
        (change("db.a", "forget"), "deny"),
        (change("db.a", "create", "forget"), "deny"),
        (change("db.a", "no-op", importing={"id": "1"}), "deny"),
        (change("db.a", "no-op", importing={}), "deny"),
        (change("db.a", "no-op", previous_address="db.b"), "deny"),
        (change("data.db.a", "read"), "deny"),
    ],
)
def test_each_action_needs_a_rule(planned, expected):
    section = {
        "allow": [{"type": "db", "actions": ["create", "update"]}],
        "ask": [{"type": "db", "actions": ["delete"]}],
    }
    assert verdict(section, planned) == expected


def test_an_unknown_action_is_refused_even_where_everything_is_allowed():
    assert verdict({"allow": EVERYTHING}, change("db.a", "archive")) == "deny"
    assert verdict({"allow": EVERYTHING}, change("db.a")) == "deny"


@pytest.mark.parametrize(
    ("pattern", "address", "matched"),
    [
        ("db.main", "db.main", True),
        ("db.main", "db.main[0]", True),
        ("db.main", "db.main2", False),
        ("db.main[0]", "db.main[0]", True),
        ("db.main[0]", "db.main[1]", False),
        ("module.prod", 'module.prod["eu"].db.main', True),
        ("module.prod.db.main", 'module.prod["a]b"].db.main', True),
        ("module.prod", "module.production.db.main", False),
        ("*.main", "module.x.db.main", True),
    ],
)
def test_addresses(pattern, address, matched):
    planned = {"address": address, "type": "db", "change": {"actions": ["create"]}}
    assert verdict({"allow": EVERYTHING, "deny": [{"address": pattern}]}, planned) == (
        "deny" if matched else "allow"
    )


def test_rules_can_be_limited_to_a_workspace():
    section = {"allow": EVERYTHING, "ask": [{"workspace": "prod*"}]}
    assert verdict(section, change("db.a", "create"), workspace="prod-eu") == "ask"
    assert verdict(section, change("db.a", "create"), workspace="dev") == "allow"


@pytest.mark.parametrize(
    ("before", "after", "unknown", "expected"),
    [
        ({"tags": {"a": "1"}}, {"tags": {"a": "2"}}, {}, "allow"),
        ({"tags": None}, {"tags": {"a": "2"}}, {}, "allow"),
        ({"tags": {"owner": "x"}}, {"tags": {}}, {}, "deny"),
        ({"tags": {}}, {}, {"tags": True}, "deny"),
        ({"tags": {}, "size": 1}, {"tags": {"a": "1"}, "size": 2}, {}, "deny"),
        ({"size": 1}, {"size": True}, {}, "deny"),
        ({"backup": [{}]}, {"backup": []}, {}, "deny"),
        ({"rules": [{"port": 1}, {"port": 2}]}, {"rules": [{"port": 1}]}, {}, "ask"),
        ({"rules": [1], "tags": {}}, {"rules": [], "tags": {"a": "1"}}, {}, "ask"),
        ({"rules": [1], "size": 1}, {"rules": [], "size": 2}, {}, "deny"),
    ],
)
def test_an_update_is_judged_by_every_attribute_it_changes(before, after, unknown, expected):
    section = {
        "allow": [{"attributes": ["tags"]}],
        "ask": [{"attributes": ["rules"]}],
        "deny": [{"attributes": ["tags.owner"]}],
    }
    planned = change("db.a", "update", before=before, after=after, after_unknown=unknown)
    assert verdict(section, planned) == expected


def test_a_move_cannot_carry_a_resource_out_of_its_guard():
    section = {"allow": EVERYTHING, "deny": [{"address": "db.prod", "actions": ["delete"]}]}
    assert verdict(section, change("db.scratch", "no-op", previous_address="db.prod")) == "deny"
    assert verdict(section, change("db.prod[0]", "no-op", previous_address="db.prod")) == "allow"
    assert verdict(section, change("db.b", "no-op", previous_address="db.a")) == "allow"


def test_caps_count_resources():
    section = {"allow": EVERYTHING, "max_changes": 3, "max_deletes": 1}
    creates = [change(f"db.a[{index}]", "create") for index in range(4)]
    assert verdict(section, *creates[:3], change("db.b", "no-op"), change("data.db.c", "read")) == "allow"
    assert verdict(section, *creates) == "deny"
    assert verdict(section, change("db.a", "delete", "create")) == "allow"
    assert verdict(section, change("db.a", "delete", "create"), change("db.b", "forget")) == "deny"


def test_what_a_plan_holds_besides_its_changes_is_judged():
    layers = rules(allow=EVERYTHING, providers=["hashicorp/local"])
    inner = {"resources": [{"provisioners": [{"type": "local-exec"}]}]}
    for document in (
        plan(configuration={"root_module": {"module_calls": {"m": {"module": inner}}}}),
        plan(action_invocations=[{"address": "action.local_command.a", "type": "local_command"}]),
        plan(change("db.a", "create") | {"provider_name": "example.com/hashicorp/local"}),
        plan(errored=True),
    ):
        assert check_plan(layers, document).verdict == "deny"


@pytest.mark.parametrize(
    "text",
    [b"", b"[]", b"{}", b"\xff", b'{"values": {}}', plan(format_version="2.0"), b'{"resource_changes": [1]}'],
)
def test_what_is_not_a_plan_is_refused(text):
    assert check_plan(rules(allow=EVERYTHING), text).verdict == "deny"


def test_the_ceiling_holds():
    layers = rules(allow=EVERYTHING) + rules(ask=EVERYTHING)
    assert check_plan(layers, plan(change("db.a", "create"))).verdict == "ask"


some_rules = st.lists(
    st.fixed_dictionaries(
        {},
        optional={
            "type": st.sampled_from(["db", "d*", "net"]),
            "actions": st.lists(st.sampled_from(ACTIONS), min_size=1),
            "attributes": st.lists(st.sampled_from(["a", "b", "a.*", "*"]), min_size=1),
        },
    ),
    max_size=3,
)
values = st.recursive(
    st.none() | st.booleans() | st.text("xy", max_size=1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


@given(some_rules, some_rules, some_rules, st.sampled_from(["create", "update", "delete"]), values, values)
def test_order_never_matters_and_a_deny_rule_never_loosens(allow, ask, deny, action, before, after):
    planned = change("db.a", action, before=before, after=after)
    full = verdict({"allow": allow, "ask": ask, "deny": deny}, planned)
    assert full == verdict({"allow": allow[::-1], "ask": ask[::-1], "deny": deny[::-1]}, planned)
    assert STRICTNESS[full] >= STRICTNESS[verdict({"allow": allow, "ask": ask}, planned)]
    assert verdict({"deny": deny}, planned) == "deny"


@given(values, values)
def test_equal_values_have_no_difference_and_changed_text_always_has_one(first, second):
    def differences(before, after):
        return read_plan(plan(change("db.a", "update", before=before, after=after))).changes[0].differences

    assert not differences(first, first)
    assert differences({"a": [first, "old"]}, {"a": [second, "new"]})


def test_the_listing_puts_what_needs_approval_first():
    changes = (
        change("db.new", "create", after={"size": 1}, after_unknown={"id": True}),
        change("db.grown", "update", before={"size": 1, "tags": {"a": "b"}}, after={"size": 2, "tags": {}}),
        change("db.old", "delete", before={"name": "orders", "size": 9}),
    )
    assert counts(read_plan(plan(*changes))) == "1 to delete, 1 to update, 1 to create"
    assert shown({"allow": EVERYTHING, "ask": [{"actions": ["delete"]}]}, *changes) == [
        "- delete db.old  [needs approval]",
        '    name: "orders" (removed)',
        "~ update db.grown",
        "    size: 1 -> 2",
        '    tags.a: "b" (removed)',
        "+ create db.new",
        "    size: 1",
    ]


def test_the_listing_shows_where_long_values_differ_and_no_control_character():
    before, after = ({"text": "x" * 500 + word + "y" * 500} for word in ("old", "new"))
    planned = change('db.a["\x1b[2J\n"]', "update", before=before, after=after)
    heading, line = shown({"allow": EVERYTHING}, planned)
    assert heading == '~ update db.a["\\x1b[2J\\n"]'
    assert "xold" in line and "xnew" in line and len(line) < 250


def test_the_listing_hides_sensitive_values_and_their_keys():
    planned = change(
        "db.a",
        "update",
        before={"users": {"ann": "pw1"}, "pin": 1},
        after={"users": {"bob": "pw2"}, "pin": 2},
        before_sensitive={"users": True},
        after_sensitive={"pin": True},
    )
    assert shown({"allow": EVERYTHING}, planned)[1:] == [
        f"    users: {HIDDEN} -> {HIDDEN}",
        f"    pin: {HIDDEN} -> {HIDDEN}",
    ]


def test_a_value_is_masked_before_it_is_cut():
    secret = "s" * 40
    planned = change("db.a", "create", after={"text": "x" * 50 + secret})
    assert "sss" not in "".join(shown({}, planned, mask=lambda text: text.replace(secret, "***")))


def test_redaction_follows_every_kind_of_mark():
    document = {
        "variables": {"key": {"value": "one"}, "plain": {"value": "kept"}},
        "configuration": {"root_module": {"variables": {"key": {"sensitive": True, "default": "two"}}}},
        "outputs": {"o": {"sensitive": True, "value": {"deep": ["three", 4444]}}},
        "resources": [{"values": {"a": ["kept", "five"]}, "sensitive_values": {"a": [False, True]}}],
        "change": {"before": {"a": "six"}, "before_sensitive": {"a": True, "absent": True}},
    }
    found = redact(document)
    assert found == {"one", "two", "three", "4444", "five", "six"}
    text = json.dumps(document)
    assert text.count("kept") == 2 and not any(value in text for value in found)

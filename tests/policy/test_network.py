"""Pure decisions: nothing here resolves a name or connects."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

RULES = """
network:
  allow: ["*.example.com", Example.ORG, "api.example.net:8443", "any.example.net:*", bücher.example,
          "127.0.0.1:8080", "[::1]:8081", "10.1.0.0/16:443"]
  terraform: [registry.example.net]
  deny: [secret.example.com]
environment: {setup: {network: [packages.example.net]}}
"""


@pytest.fixture(scope="module")
def policy(policy_from):
    return policy_from(RULES)


@pytest.fixture(scope="module")
def open_policy(policy_from):
    return policy_from("network: {allow: ['*:*']}")


@pytest.mark.parametrize(
    ("verdict", "port", "hosts"),
    [
        (
            "allow",
            443,
            "a.example.com a.b.example.com A.EXAMPLE.COM. example.org xn--bcher-kva.example 10.1.2.3",
        ),
        ("allow", 80, "a.example.com example.org any.example.net"),
        ("allow", 8443, "api.example.net"),
        ("allow", 8080, "127.0.0.1 ::ffff:127.0.0.1"),
        ("allow", 8081, "::1 [0:0:0:0:0:0:0:1]"),
        (
            "deny",
            443,
            "example.com badexample.com a.example.com.evil.example www.example.org api.example.net",
        ),
        (
            "deny",
            443,
            "secret.example.com SECRET.example.com. .example.com evil.example/.example.com 10.2.0.1",
        ),
        ("deny", 443, "evil.example@a.example.com evil.example\0.example.com *.example.com 127.0.0.1"),
        ("deny", 22, "a.example.com"),
        ("deny", 0, "any.example.net"),
        ("deny", 8080, "localhost 127.0.0.2 127.1 0x7f.0.0.1 2130706433 0177.0.0.1 ::1"),
    ],
)
def test_hosts(policy, verdict, port, hosts):
    assert {host: policy.check_host(host, port).verdict for host in hosts.split()} == dict.fromkeys(
        hosts.split(), verdict
    )


def test_each_tool_has_its_own_list(policy):
    hosts = {"bash": "example.org", "terraform": "registry.example.net", "setup": "packages.example.net"}
    for tool, own in hosts.items():
        assert [host for host in hosts.values() if policy.check_host(host, 443, tool).verdict == "allow"] == [
            own
        ]
    assert policy.check_address("127.0.0.1", 8080, "terraform").verdict == "deny"


NOT_PUBLIC = """
127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192
224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1
64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1 127.1 0x7f000001 2130706433
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_a_wildcard_never_reaches_an_address_that_is_not_public(open_policy, address):
    assert open_policy.check_address(address, 80).verdict == "deny"
    assert open_policy.check_host(address, 80).verdict == "deny"


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_a_name_may_resolve_to_a_public_address(policy, address):
    assert policy.check_address(address, 443).verdict == "allow"


def test_a_name_may_resolve_to_a_listed_address_on_its_port(policy):
    assert [policy.check_address("10.1.0.9", port).verdict for port in (443, 80)] == ["allow", "deny"]


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_changes_nothing(policy, address):
    spellings = [str(address), f"::ffff:{address}", f"64:ff9b::{address}"]
    assert len({policy.check_address(each, 22).verdict for each in spellings}) == 1


@given(st.text(max_size=20))
def test_no_prefix_turns_another_host_into_an_allowed_one(policy, prefix):
    assert policy.check_host(prefix + "evil.example", 443).verdict == "deny"

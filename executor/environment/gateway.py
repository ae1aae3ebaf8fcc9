"""The set-up step's way out: the hosts that the policy lists, and those that the user's indexes lead to."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from msgspec.structs import replace

from executor.network.gateway import ConnectionLog, Gateway
from executor.network.link import Link, resolve
from executor.network.target import Target, parse_authority
from executor.policy import Policy
from executor.policy.hosts import is_public
from executor.policy.schema import HostRule


class SetupGateway(Gateway):
    def __init__(self, policy: Policy, log: ConnectionLog, index_hosts: Iterable[str]) -> None:
        self._policy = policy
        self.probing = False
        """Only a package manager runs, on none of the project's files, so whichever host it asks for
        is its index's."""
        for host in index_hosts:
            self._admit(parse_authority(host), named_by_user=True)
        super().__init__(self._policy, log, "setup", reaches_out=bool(policy.environment.setup.indexes))

    def connect(self, target: Target, scheme: str) -> Link:
        if self.probing:
            self._admit(target, named_by_user=False)
        return super().connect(target, scheme)

    def _admit(self, target: Target, named_by_user: bool) -> None:
        """A company's index has a private address. An index never leads to this machine, or to a
        cloud's own."""
        addresses = []
        with suppress(OSError):
            addresses = [ip_address(address) for address in resolve(target)]
        if not named_by_user and any(
            each.is_loopback or each.is_link_local or each.is_unspecified for each in addresses
        ):
            return
        places = [target, *(Target(str(each), target.port) for each in addresses if not is_public(each))]
        own, *ceiling = self._policy.layers
        rules = (HostRule(str(place), "It belongs to the user's package index.") for place in places)
        setup = replace(
            own.environment.setup, network=tuple(dict.fromkeys((*own.environment.setup.network, *rules)))
        )
        own = replace(own, environment=replace(own.environment, setup=setup))
        self._policy = Policy(self._policy.name, (own, *ceiling), ())

"""Which of a signer's runs are missing from a set of transcripts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from executor.transcript.describe import count
from executor.transcript.events import Header
from executor.transcript.ledger import Head


class Gap(Struct, frozen=True):
    signer: str
    missing: int
    detail: str
    before: str | None = None
    """The run that follows it."""


def find_gaps(
    headers: Iterable[Header],
    names: Mapping[str, str],
    heads: Sequence[Head] = (),
    after: Sequence[Head] = (),
) -> list[Gap]:
    """Runs up to each of `heads` are expected, and none up to any of `after`."""
    chains: defaultdict[str, list[Header]] = defaultdict(list, {head.key: [] for head in heads})
    for header in headers:
        if header.number > 0:
            chains[header.signer].append(header)
    return [
        Gap(signer, missing, f"Runs of {names.get(signer, f'the key {signer[:16]}')}: {detail}", before)
        for signer, chain in chains.items()
        for missing, detail, before in _in_chain(
            chain,
            [head for head in heads if head.key == signer],
            [head for head in after if head.key == signer],
        )
    ]


def _in_chain(
    chain: list[Header], heads: list[Head], after: list[Head]
) -> Iterator[tuple[int, str, str | None]]:
    start = max(after, key=lambda head: head.number, default=None)
    first = reached = start.number if start else 0
    ids: defaultdict[int, set[str]] = defaultdict(set, {start.number: {start.run_id}} if start else {})
    for header in sorted(chain, key=lambda each: each.number):
        if header.number <= first:
            continue
        if (missing := header.number - 1 - reached) > 0:
            where = f"between {min(ids[reached])} and" if reached else "before"
            yield (
                missing,
                f"{count(missing, 'run')} missing {where} {header.run_id}; the last is {header.previous}.",
                header.run_id,
            )
        elif header.previous and header.previous not in ids[header.number - 1]:
            yield (
                1,
                f"{header.run_id} follows {header.previous}, which is missing. Another has its number.",
                header.run_id,
            )
        reached = header.number
        ids[reached].add(header.run_id)
    for head in heads:
        if head.number > reached:
            missing = head.number - reached
            yield missing, f"{count(missing, 'run')} missing at the end; the last is {head.run_id}.", None
            reached = head.number
        elif ids[head.number] and head.run_id not in ids[head.number]:
            yield 1, f"{head.run_id} is missing. Another has its number.", None

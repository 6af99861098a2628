"""The operator's ordered rules on author, attributes, link domains and words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from streamnb.config.rules import Rule
from streamnb.engine.causes import Cause
from streamnb.errors import InputError
from streamnb.events import ACTIONS, ALLOW, Attrs
from streamnb.text.batch import Batch
from streamnb.text.escapes import decode
from streamnb.text.fold import fold
from streamnb.text.links import find_links, host_of, resolve, spelled_hosts
from streamnb.text.terms import Terms
from streamnb.text.word_lists import read_word_lists

_DOMAIN_OR_ADDRESS = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*|\[.+\]")
_NO_SCHEME = re.compile(r"""(?<=[=("'])(?=//)""")


class _Hosts(NamedTuple):
    plain: set[str]  # as they are written in the text and the title
    indirect: set[str]  # escaped, spelled out, or in the nickname or the profile link
    unglued: set[str]  # inside a name that runs into Chinese text, or across a link or code


class Rules:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = [_Conditions(rule) for rule in rules]
        self._reads_text = any(rule.words or rule.word_files or rule.domains for rule in rules)

    def match(self, batch: Batch) -> Iterator[tuple[int, int, Cause]]:
        """The row, action and cause of each message that meets a rule. The first rule wins."""
        rejoined = batch.running_texts if self._reads_text else {}
        candidates = [(rule, rule.candidates(batch, rejoined)) for rule in self._rules]
        for row in sorted(set().union(*(rows for _, rows in candidates))):
            hosts = None  # found only if a rule comes to need them
            for number, (rule, rows) in enumerate(candidates, 1):
                if row not in rows:
                    continue
                host = ""
                if rule.domains:
                    hosts = hosts or _find_hosts(batch, row, rejoined.get(row, ""))
                    if not (host := rule.find_host(hosts)):
                        continue
                yield row, rule.action, Cause("rule", number, rows[row] or host)
                break


class _Conditions:
    """One rule, ready for matching."""

    def __init__(self, rule: Rule) -> None:
        self.action = ACTIONS.index(rule.action)
        self._authors = frozenset(rule.authors)
        self._attrs = rule.attrs or {}
        self.domains = frozenset(map(_checked_domain, rule.domains))
        words = [*rule.words, *read_word_lists("rules.word_files", rule.word_files)]
        self._terms = Terms(words) if rule.words or rule.word_files else None

    def candidates(self, batch: Batch, rejoined: dict[int, str]) -> dict[int, str]:
        """The rows that meet all but its domains, each with the word that it holds, if any."""
        messages, words = batch.messages, self._find_words(batch, rejoined)
        rows: Iterable[int] = words if self._terms else range(len(batch))
        if self._authors:
            rows = [row for row in rows if messages[row].author in self._authors]
        if self._attrs:
            rows = [row for row in rows if (attrs := messages[row].attrs) and self._fits(attrs)]
        return {row: words.get(row, "") for row in rows}

    def _find_words(self, batch: Batch, rejoined: dict[int, str]) -> dict[int, str]:
        if not self._terms:
            return {}
        found = self._terms.search(batch.folded)
        if asides := batch.asides:
            found |= {int(asides.rows[i]): w for i, w in self._terms.search(asides.folded).items()}
        profiles = {row: url for row in batch.posts if (url := batch.messages[row].author_url)}
        for texts in filter(None, (profiles, rejoined)):
            rows, folded = list(texts), fold(list(texts.values()))
            found |= {rows[i]: word for i, word in self._terms.search(folded).items()}
        return found

    def _fits(self, attrs: Attrs) -> bool:
        # Python has True == 1; JSON does not.
        return all(
            attrs.get(name) == wanted and isinstance(attrs[name], bool) == isinstance(wanted, bool)
            for name, wanted in self._attrs.items()
        )

    def find_host(self, hosts: _Hosts) -> str:
        """One trusted link must not carry others in with it, and one bad link is enough."""
        if self.action == ALLOW:
            is_trusted = all(map(self._covers, hosts.plain | hosts.indirect))
            return min(hosts.plain, default="") if is_trusted else ""
        return min(filter(self._covers, chain(*hosts)), default="")

    def _covers(self, host: str) -> bool:
        while host and host not in self.domains:
            host = host.partition(".")[2]
        return bool(host)


def _find_hosts(batch: Batch, row: int, rejoined: str) -> _Hosts:
    """In the source and in the display: a site may render less markup than is read here."""
    message, post = batch.messages[row], batch.posts.get(row)
    written = f"{message.title}\n{message.text}"
    plain, unglued = find_links(written)
    # Styles, `srcset` and tags too broken to be read here can all lead somewhere.
    shown = _NO_SCHEME.sub("http:", decode(written))
    if not (post or rejoined) and shown == written:
        return _Hosts(plain, spelled_hosts(written), unglued)
    if post:
        parts = (part.text for part in post.parts)
        shown = "\n".join([shown, *parts, *post.addresses, decode(message.author_url)])
    indirect, also_unglued = find_links(shown)
    indirect |= spelled_hosts(shown)
    if message.author_url:
        indirect.add(host_of(message.author_url))
    return _Hosts(plain, indirect, unglued.union(also_unglued, *find_links(rejoined)))


def _checked_domain(domain: str) -> str:
    host = resolve(domain)
    if not _DOMAIN_OR_ADDRESS.fullmatch(host):
        raise InputError(
            f"bad domain {domain!r} in `rules`: give a bare name, which covers its subdomains,"
            " or an address, as in example.com, 192.0.2.1 or [2001:db8::1]"
        )
    return host

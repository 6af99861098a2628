"""Messages that are scored or learned together, with what is derived from them just once."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.events import Message
from streamnb.text.contacts import lone_links
from streamnb.text.features import Marks, pack_marks
from streamnb.text.fold import Folded
from streamnb.text.hints import find_hints
from streamnb.text.markup import PROFILE, display
from streamnb.text.own_words import may_quote, own_words
from streamnb.text.post import Part, Post, build_post
from streamnb.text.reading import read
from streamnb.text.running_text import running_text
from streamnb.text.sketch import Sketches, sketch


class Asides(NamedTuple):
    rows: NDArray[np.int64]  # the message of each, in rising order
    parts: list[Part]
    folded: Folded
    sketches: Sketches

    @property
    def places(self) -> NDArray[np.int64]:
        """Each one's place among its post's parts, where the body's is 0."""
        return 1 + np.arange(len(self.rows)) - self.rows.searchsorted(self.rows)


class Batch:
    def __init__(self, messages: Sequence[Message], *, markup: bool = True) -> None:
        self.messages = messages
        self.markup = markup

    def __len__(self) -> int:
        return len(self.messages)

    @cached_property
    def posts(self) -> dict[int, Post]:
        """By row, for the messages that are more than a plain text."""
        messages = self.messages
        marked = find_hints([m.text for m in messages]) if self.markup else {}
        signed = {row for row, m in enumerate(messages) if m.title or m.author_name or m.author_url}
        posts = {}
        for row in sorted(marked.keys() | signed):
            shown = display(messages[row].text, marked[row]) if row in marked else None
            if shown or row in signed:
                posts[row] = build_post(messages[row], shown, markup=self.markup)
        return posts

    def post(self, row: int) -> Post:
        return self.posts.get(row) or Post(Part(self.messages[row].text), [], [], [])

    @cached_property
    def bodies(self) -> list[str]:
        texts = [message.text for message in self.messages]
        for row, post in self.posts.items():
            texts[row] = post.body.text
        return texts

    @cached_property
    def folded(self) -> Folded:
        """The bodies without their disguises, and with their contacts marked."""
        return read(self.bodies)

    @cached_property
    def sketches(self) -> Sketches:
        return sketch(self.folded)

    @cached_property
    def marks(self) -> Marks:
        return pack_marks(len(self), {row: p.marks for row, p in self.posts.items() if p.marks})

    @cached_property
    def asides(self) -> Asides | None:
        rows = [row for row, post in self.posts.items() for _ in post.asides]
        if not rows:
            return None
        parts = [aside for post in self.posts.values() for aside in post.asides]
        folded = read([part.text for part in parts])
        return Asides(np.array(rows), parts, folded, sketch(folded))

    @cached_property
    def running_texts(self) -> dict[int, str]:
        """By row, for the texts in which a link, code or a stray tag may cut a word in two."""
        rows = {row for row, post in self.posts.items() if post.addresses or post.has_quotation}
        if self.markup:
            rows.update(row for row, body in enumerate(self.bodies) if "<" in body)
        return {row: running_text(self.messages[row].text) for row in rows}

    def select(self, rows: Sequence[int]) -> Batch:
        if len(rows) == len(self):
            return self  # with the folding that it has already done
        return self._of({row: self.posts.get(row) for row in rows})

    def joined(self, with_part: NDArray[np.bool_]) -> Batch:
        """Each post as one text, of the parts for which `with_part[row, place]` holds."""
        if not any(post.asides or post.body.is_quoted for post in self.posts.values()):
            return self
        posts: dict[int, Post | None] = dict.fromkeys(range(len(self)))
        for row, post in self.posts.items():
            texts = [part.text for part in compress(post.parts, with_part[row].tolist())]
            posts[row] = Post(Part("\n".join(filter(None, texts))), [], post.marks, [])
        return self._of(posts)

    def own_words(self, rows: NDArray[np.int64]) -> tuple[list[int], list[bool], Batch]:
        """The rows that quote or have a lone link, which of them quote, and each without those."""
        if not len(rows):
            return [], [], Batch(())
        posts: dict[int, Post | None] = {}
        quoting = []
        for row, link in zip(rows.tolist(), lone_links(self.folded, rows), strict=True):
            if link[1] or row in self.posts or may_quote(self.bodies[row]):
                post = self.post(row)
                links = [link, *self._links_in_asides[row]] if post.asides else [link]
                own, quotes = own_words(post, links)
                if own:
                    posts[row] = own
                    quoting.append(quotes)
        return list(posts), quoting, self._of(posts)

    @cached_property
    def _links_in_asides(self) -> dict[int, list[list[int]]]:
        assert self.asides
        rows, links = self.asides.rows, defaultdict(list)
        spans = lone_links(self.asides.folded, np.arange(len(rows)))
        for row, span in zip(rows.tolist(), spans, strict=True):
            links[row].append(span)
        return links

    def bylines(self, rows: Sequence[int]) -> Batch:
        """These rows with nothing but their titles, nicknames and profile links."""
        posts: dict[int, Post | None] = {}
        for row in rows:
            post = self.post(row)
            asides = [part for part in post.parts if part.field != "text"]
            posts[row] = Post(Part(""), asides, [m for m in post.marks if m[0] == PROFILE], [])
        return self._of(posts)

    def _of(self, posts: dict[int, Post | None]) -> Batch:
        batch = Batch([self.messages[row] for row in posts], markup=self.markup)
        batch.posts = {row: post for row, post in enumerate(posts.values()) if post}
        return batch

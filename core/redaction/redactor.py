"""Applying the rules to a text, or to every part of a ticket."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from caselore.core.documents import Block, Document
from caselore.core.records import Link
from caselore.core.redaction.contacts import find_emails, find_phones
from caselore.core.redaction.credentials import find_credentials
from caselore.core.redaction.identity import find_identities
from caselore.core.redaction.passwords import find_labelled
from caselore.core.redaction.payments import find_cards, find_ibans
from caselore.core.settings.redaction import RedactionSettings

Finder = Callable[[str], Iterable[tuple[int, int]]]

RULES_VERSION = 3  # raise it with any change to a rule, so that stored tickets are read again
_BLOCK_BREAK = "\n\x1e"  # white space to every rule, and absent from cleaned text
_MAX_PASSES = 8


class Redactor:
    """Replaces each finding with its kind, such as `[EMAIL]`."""

    def __init__(self, settings: RedactionSettings) -> None:
        finders: dict[str, Finder] = {
            "secret": lambda text: chain(find_credentials(text), find_labelled(text)),
            "email": find_emails,
            "identity": find_identities,
            "iban": find_ibans,
            "card": find_cards,
            "phone": partial(find_phones, regions=settings.phone_regions),
        }
        labels = [re.escape(label.upper()) for label in (*finders, "name", *settings.patterns)]
        masks = re.compile(rf"\[(?:{'|'.join(labels)})\]")
        self._rules: list[tuple[str, Finder]] = [
            (kind, find) for kind, find in finders.items() if kind not in settings.off
        ]
        self._rules += [
            (label, partial(_find_between_masks, re.compile(pattern, re.MULTILINE), masks))
            for label, pattern in settings.patterns.items()
        ]
        self._masks_names = "name" not in settings.off
        patterns = list(settings.patterns.items())
        state = [RULES_VERSION, sorted(set(settings.off)), patterns, settings.phone_regions]
        self.fingerprint = hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16]

    def redact(self, text: str) -> str:
        """Return the text masked. Masking the result again changes nothing."""
        # A mask can give its neighbour the boundary that a rule needs, so repeat until stable.
        for _ in range(_MAX_PASSES):
            before = text
            for label, find in self._rules:
                text = mask(text, find(text), f"[{label.upper()}]")
            if text == before:
                break
        return text

    def only(self, *kinds: str) -> "Redactor":
        """A redactor that applies just these of the rules."""
        redactor = copy(self)
        redactor._rules = [rule for rule in self._rules if rule[0] in kinds]
        return redactor

    def redact_with_names(self, text: str, names: Iterable[str] = ()) -> str:
        """Return the text masked, with these names, and any that it greets or is signed with.

        It is for text that will be shown to other customers, so `off` does not spare the names.
        """
        from caselore.core.redaction.names import find_names

        return self._with_names((*names, *find_names(text)), organisations=True).redact(text)

    def redact_people(self, text: str, names: Iterable[str]) -> str:
        """Return the text masked, with these people's names unless names are turned off."""
        return (self._with_names(names) if self._masks_names else self).redact(text)

    def redact_document(self, document: Document) -> Document:
        """Return a ticket or an e-mail with every part masked, and an article as it is."""
        if document.kind != "ticket":
            return document
        redactor = self._with_names(document.people) if self._masks_names else self
        return redactor._redact_ticket(replace(document, people=()))

    def _with_names(self, given: Iterable[str], *, organisations: bool = False) -> "Redactor":
        from caselore.core.redaction.names import Names  # late, as a search has no names to mask

        if not (names := Names(given, organisations=organisations)):
            return self
        redactor = copy(self)
        redactor._rules = [*self._rules, ("name", names.find)]  # last, or addresses would break
        return redactor

    def _redact_ticket(self, document: Document) -> Document:
        ticket = document.ticket
        if ticket and ticket.resolution:
            ticket = replace(ticket, resolution=self.redact(ticket.resolution))
        return replace(
            document,
            title=self.redact(document.title),
            blocks=self._redact_blocks(document.blocks),
            ticket=ticket,
            metadata=self._redact_field("", document.metadata),
        )

    def _redact_blocks(self, blocks: tuple[Block, ...]) -> tuple[Block, ...]:
        """Redact as one text: a private key, or a label and its value, can span blocks."""
        if not blocks:
            return blocks
        texts = (self._redact_table(b.text) if b.kind == "table" else b.text for b in blocks)
        joined = _BLOCK_BREAK.join(text.replace("\x1e", " ") for text in texts)
        masked = (text.removesuffix("\n") for text in self.redact(joined + "\n").split("\x1e"))
        return tuple(
            replace(block, text=text, links=tuple(self._redact_links(block.links)))
            for position, (block, text) in enumerate(zip(blocks, masked, strict=True))
            if text or position == 0
        )

    def _redact_table(self, table: str) -> str:
        header, *rows = (line.split(" | ") for line in table.split("\n"))
        for row in rows:
            row[: len(header)] = map(self._redact_field, header, row)
        return "\n".join(" | ".join(row) for row in (header, *rows))

    def _redact_links(self, links: Iterable[Link]) -> Iterator[Link]:
        """Leave out a link whose address needs a mask: it would no longer open."""
        for link in links:
            if self.redact(link.url) == link.url:
                yield Link(self.redact(link.text), link.url)

    def _redact_field(self, name: str, value: Any) -> Any:
        """Redact a value with its name as context: only "Phone" tells what 5550132 is."""
        if isinstance(value, Mapping):
            return {self.redact(str(k)): self._redact_field(str(k), v) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self._redact_field(name, item) for item in value]
        if isinstance(value, bool) or not isinstance(value, str | int):
            return value
        label = name.replace("_", " ") + ": "
        masked = self.redact(f"{label}{value}")
        masked = masked[len(label) :] if masked.startswith(label) else str(value)
        masked = self.redact(masked) if isinstance(value, str) else masked
        return value if masked == str(value) else masked


def _find_between_masks(
    pattern: re.Pattern[str], masks: re.Pattern[str], text: str
) -> Iterator[tuple[int, int]]:
    start = 0
    for end, resume in (*(mask.span() for mask in masks.finditer(text)), (len(text), 0)):
        yield from (m.span() for m in pattern.finditer(text, start, end) if m[0].strip())
        start = resume


def mask(text: str, spans: Iterable[tuple[int, int]], label: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], label]
        if end > done:
            pieces.append(_BLOCK_BREAK * text.count("\x1e", max(start, done), end))
            done = end
    return "".join(pieces) + text[done:]

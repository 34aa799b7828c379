"""An answer as text: with citations for the rep, or as a plain e-mail for the customer."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, zip_longest

from caselore.answer.phrases import Phrases
from caselore.answer.quoting import wording
from caselore.answer.quoting.passages import MARKER, STEP, Passage
from caselore.answer.ranking.suitability import platforms_in
from caselore.core.records import Hit, Link, Sentence
from caselore.core.text import first_words

Paragraph = tuple[Sentence, ...]

_QUOTED_WORDS = 25
_CODE_INDENT = "    "
_WEB = ("http://", "https://")
_SENDS_TO = r"\b(?:visit|download|follow|see|install|try)(?: the| our)? "


def quoted_paragraphs(passages: Sequence[Passage], citations: Mapping[int, int]) -> list[Paragraph]:
    """An excerpt's paragraphs. `citations` numbers the source of each row."""
    paragraphs: list[Paragraph] = []
    for _, group in groupby(passages, key=lambda passage: passage.section):
        section = list(group)
        first, lines = section[0], [line for passage in section for line in passage.lines]
        # A heading is kept if it says which task the steps are for, or to whom the text applies.
        is_bare = lines[0].kind != "text" and first.hit.kind == "article"
        if is_bare or wording.SITUATION.match(first.heading):
            heading = first.heading or first.hit.title
            paragraphs.append((Sentence(heading, (citations[lines[0].row],), kind="heading"),))
        for _, run in groupby(lines, key=lambda x: x.kind if x.kind == "item" else id(x.block)):
            own = tuple(Sentence(x.text, (citations[x.row],), kind=x.kind) for x in run)
            paragraphs.append(_one_table(own) if own[0].kind == "table" else own)
    return paragraphs


def _one_table(rows: Paragraph) -> Paragraph:
    """Each row comes under the header, which is needed once."""
    lines = [rows[0].text, *(row.text.partition("\n")[2] for row in rows[1:])]
    return (replace(rows[0], text="\n".join(lines)),)


def text_for_rep(paragraphs: Sequence[Paragraph], unanswered: Sequence[str] = ()) -> str:
    """The paragraphs, with a run of lines from one source cited once, at its end."""
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
    following = iter([*sentences[1:], None])

    def cited(sentence: Sentence) -> Sentence:
        after = next(following)
        runs_on = after is not None and after.citations == sentence.citations
        marks = "" if runs_on else "".join(f"[{number}]" for number in sentence.citations)
        gap = "\n" if sentence.kind in ("code", "table") else " "
        return replace(sentence, text=sentence.text + gap + marks) if marks else sentence

    body = _laid_out([tuple(map(cited, paragraph)) for paragraph in paragraphs])
    return "\n\n".join([body, *(f"Not covered: {_shortened(text)}" for text in unanswered)])


def text_for_customer(
    paragraphs: Sequence[Paragraph],
    sources: Sequence[Hit],
    phrases_of: Callable[[str], Phrases],
    *,
    is_partial: bool,
) -> str:
    """An e-mail: no headings or tables, numbered steps, and a link for each article."""
    cited = [sources[n - 1] for n in dict.fromkeys(s.citations[0] for p in paragraphs for s in p)]
    is_mixed = len({hit.doc_id for hit in cited}) > 1
    labels = [p[0] for p in paragraphs if is_mixed and p[0].kind == "heading"]
    # A title with nothing under it stands for the article's link.
    quoted = [
        _for_mail(p, (hit := sources[p[0].citations[0] - 1]).links)
        # Where two requests are answered, steps must say which they are for.
        or ((replace(p[0], text=f"{hit.title}:", kind="text"),) if p[0] in labels else ())
        for p, after in zip(paragraphs, [*paragraphs[1:], ()], strict=False)
        if p[0].kind != "heading" or (after and after[0].citations == p[0].citations)
    ]
    body = _laid_out(list(map(_numbered, _without_loose_ends([p for p in quoted if p]))))
    phrases = phrases_of(body or " ".join(hit.text for hit in cited))
    links = {hit.url: f"{hit.title}: {hit.url}".removeprefix(": ") for hit in cited if hit.url}
    label = phrases.read_more if body else phrases.see_article
    more = "\n".join(filter(None, (label, *links.values()))) if links else ""
    missing = phrases.other_request if is_partial else ""
    return "\n\n".join(filter(None, (phrases.greeting, body, more, missing, phrases.sign_off)))


def _for_mail(paragraph: Paragraph, links: Sequence[Link]) -> Paragraph:
    first = paragraph[0]
    if first.kind == "heading":
        opening = wording.lead_in(first.text) or (platforms_in(first.text) and f"{first.text}:")
        return (replace(first, text=opening, kind="text"),) if opening else ()
    if first.kind == "code":
        return tuple(
            replace(s, text=re.sub(r"(?m)^(?=.)", _CODE_INDENT, s.text)) for s in paragraph
        )
    if first.kind == "table":
        return tuple(replace(first, text=f"- {row}", kind="item") for row in _rows(first.text))
    cleaned = (replace(s, text=_with_address(_cleaned(s, links), links)) for s in paragraph)
    return tuple(sentence for sentence in cleaned if sentence.text)


def _cleaned(sentence: Sentence, links: Sequence[Link]) -> str:
    """In a list, a step keeps its code as it is, and the links that it sends the reader to."""
    addresses = {x.text: x.url for x in reversed(links) if x.url.startswith(_WEB) and x.text}
    addressed = partial(_addressed, addresses=addresses) if STEP.match(sentence.text) else None
    lines = []
    for number, line in enumerate(sentence.text.split("\n")):
        found = MARKER.match(line)
        marker = found[0] if found else line[: len(line) - len(line.lstrip())]
        text, is_nested = line[len(marker) :], number and sentence.kind == "item"
        if is_nested and found and text in addresses:
            lines.append(marker + _addressed(text, addresses))
        elif is_nested and not found and not text[:1].isupper() and text not in (".", "→"):
            lines.append(line)  # nothing else tells a line of code from one of prose
        elif rest := wording.for_mail(text, links, addressed):
            lines.append(marker + rest)
        elif STEP.match(line):  # a step that only points elsewhere is still a step
            lines.append(line)
    return "\n".join(lines)


def _addressed(text: str, addresses: Mapping[str, str]) -> str:
    """The text with the address after each link's words."""
    names = sorted((n for n in addresses if addresses[n] not in text), key=len, reverse=True)
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?![\w'’])"
    return re.sub(pattern, lambda m: f"{m[0]} ({addresses[m[0]]})", text) if names else text


def _rows(table: str) -> Iterator[str]:
    """A table's rows, with each value named after its column."""
    header, *rows = ([cell.strip() for cell in line.split("|")] for line in table.split("\n"))
    for name, *cells in rows or [header]:
        if len(header) <= 2 or not rows:
            yield ": ".join(filter(None, (name, *cells)))
        else:
            named = zip([*header[1:], *[""] * len(cells)], cells, strict=False)
            yield f"{name} ({'; '.join(f'{k}: {v}'.removeprefix(': ') for k, v in named if v)})"


def _with_address(text: str, links: Sequence[Link]) -> str:
    """A link's address is written out only where the reader is sent there."""
    for link in links:
        is_vague = re.match(r"(?i)(?:here|this|these)\b", link.text)
        pattern = rf"(?i){'' if is_vague else _SENDS_TO}\b{re.escape(link.text)}(?![\w'’])"
        is_new = link.url.startswith(_WEB) and link.url not in text
        if link.text and is_new and (found := re.search(rf"{pattern}(?! \(http)", text)):
            return f"{text[: found.end()]} ({link.url}){text[found.end() :]}"
    return text


def _without_loose_ends(paragraphs: list[Paragraph]) -> Iterator[Paragraph]:
    """A colon often announced a picture, which the mail does not have, and a question a link."""
    for paragraph, following in zip(paragraphs, [*paragraphs[1:], ()], strict=False):
        kept = []
        for sentence, after in zip_longest(paragraph, [*paragraph[1:], *following[:1]]):
            text = re.sub(r"(?m)^( +)(.*):$(?=\n\1(?:[-*•]|\d+\.) )", r"\1\2.", sentence.text)
            if sentence.kind != "code" and text.endswith(":") and not _announces(sentence, after):
                text = wording.without_colon(text)
            is_followed_up = after and wording.LEANS_BACK.match(after.text)
            if text and (is_followed_up or sentence.kind != "text" or not text.endswith("?")):
                kept.append(replace(sentence, text=text))
        if kept:
            yield tuple(kept)


def _announces(sentence: Sentence, after: Sentence | None) -> bool:
    if after is None or after.kind == sentence.kind == "item":
        return False
    is_lead_in = re.match(r"(?:To|On|If|For|In|From|Here are the steps) [^,]*:$", sentence.text)
    is_label = sentence.kind == "text" and wording.is_label(sentence.text)
    return (
        after.kind != "text" or bool(is_lead_in) or is_label or not after.text.endswith((".", ":"))
    )


def _numbered(paragraph: Paragraph) -> Paragraph:
    """Steps count on from the first, and bullets that are all steps get numbers."""
    texts = [MARKER.sub("", s.text, 1) for s in paragraph if s.kind == "item"]
    first = STEP.match(paragraph[0].text)
    if len(texts) == 1 and not first and "\n" not in texts[0]:
        return (replace(paragraph[0], text=texts[0], kind="text"),)
    if not (texts and (first or all(map(wording.NEXT_STEP.match, texts)))):
        return paragraph
    numbered = enumerate(zip(paragraph, texts, strict=True), int(first[1]) if first else 1)
    return tuple(replace(s, text=f"{n}. {text}") for n, (s, text) in numbered)


def _laid_out(paragraphs: Sequence[Paragraph]) -> str:
    return "".join(
        (" " if p[0].kind == "text" else "\n").join(s.text for s in p)
        + ("\n" if p[0].kind == "heading" else "\n\n")
        for p in paragraphs
    ).rstrip("\n")


def _shortened(request: str) -> str:
    short = first_words(request, _QUOTED_WORDS)
    return short if len(request.split()) <= _QUOTED_WORDS else f"{short}…"

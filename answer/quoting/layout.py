"""An answer as text: with citations for the rep, or as a plain e-mail for the customer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from caselore.answer.phrases import phrases_for
from caselore.answer.quoting.passages import BULLET, STEP, Passage, Piece, items_of
from caselore.core.records import Hit, Link, Sentence
from caselore.core.settings.answering import AnswerSettings
from caselore.core.text import english, first_words, split_sentences

Paragraph = tuple[Sentence, ...]

_UNSUPPORTED = " [not supported by the sources]"
_QUOTED_WORDS = 25
_CODE_INDENT = "    "


def quoted_paragraphs(passages: Sequence[Passage], citations: dict[int, int]) -> list[Paragraph]:
    """An excerpt's paragraphs, under its headings. `citations` numbers the source of each row."""
    paragraphs: list[Paragraph] = []
    sections = [list(own) for _, own in groupby(passages, key=lambda passage: passage.section)]
    for own in sections:
        hit, pieces = own[0].hit, [piece for passage in own for piece in passage.pieces]
        heading = own[0].heading
        # "If you know your password" says whether the steps under it apply.
        matters = len(sections) > 1 or any(passage.steps for passage in own)
        if matters and heading not in ("", hit.title, pieces[0].block.text):
            paragraphs.append((Sentence(heading, (citations[pieces[0].row],), kind="heading"),))
        for before, piece in zip([None, *pieces], pieces, strict=False):
            sentences = _sentences(piece, (citations[piece.row],))
            if piece.block.text == heading:
                paragraphs.append((replace(sentences[0], text=heading, kind="heading"),))
            elif before and piece.whole is before.whole:
                paragraphs[-1] = _joined(paragraphs[-1], sentences)
            else:
                paragraphs.append(sentences)
    return paragraphs


def paragraphs_of(sentences: Sequence[Sentence]) -> list[Paragraph]:
    """A language model's sentences, with a new paragraph for each change of kind or source."""
    runs = groupby(sentences, key=lambda s: (s.kind, s.citations if s.kind == "text" else ()))
    return [tuple(run) for _, run in runs]


def text_for_rep(paragraphs: Sequence[Paragraph], unanswered: Sequence[str] = ()) -> str:
    """The paragraphs, with a run of lines from one source cited once, at its end."""
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
    following = iter([*sentences[1:], None])

    def cited(sentence: Sentence) -> Sentence:
        after = next(following)
        runs_on = after is not None and after.citations == sentence.citations
        marks = "" if runs_on else "".join(f"[{number}]" for number in sentence.citations)
        gap = "\n" if sentence.kind in ("code", "table") else " "
        suffix = _UNSUPPORTED if not sentence.supported else gap + marks if marks else ""
        return replace(sentence, text=sentence.text + suffix)

    body = _laid_out([tuple(map(cited, paragraph)) for paragraph in paragraphs])
    return "\n\n".join([body, *(f"Not covered: {_shortened(text)}" for text in unanswered)])


def text_for_customer(
    paragraphs: Sequence[Paragraph],
    sources: Sequence[Hit],
    settings: AnswerSettings,
    unanswered: Sequence[str] = (),
) -> str:
    """What is supported, as an e-mail: steps numbered, no table, and addresses for links."""
    kept = [own for p in paragraphs if (own := tuple(s for s in p if s.supported))]
    cited = [sources[n - 1] for n in dict.fromkeys(n for p in kept for s in p for n in s.citations)]
    articles = {hit.url: hit.title for hit in cited if hit.url}
    links = _Links(sources, set(articles))
    body = _laid_out(
        [tuple(map(links.written_out, _for_mail(p))) for p in _with_numbered_steps(kept)]
    )
    phrases = phrases_for(body, settings)
    missing = phrases.other_request if unanswered else ""
    listed = [f"{name}: {url}" if name else url for url, name in (links.pending | articles).items()]
    more = "\n".join(filter(None, (phrases.read_more, *listed))) if listed else ""
    return "\n\n".join(filter(None, (phrases.greeting, body, missing, more, phrases.sign_off)))


class _Links:
    """Gives each link's address once: in place where it ends a clause, and else at the end."""

    def __init__(self, sources: Sequence[Hit], articles: set[str]) -> None:
        self._sources, self._given = sources, articles
        self.pending: dict[str, str] = {}

    def written_out(self, sentence: Sentence) -> Sentence:
        text = sentence.text
        for link in self._usable(sentence):
            name = re.escape(link.text)
            closing = re.search(rf"(?<!\w){name}(?=[.,;:!)]|\s*$)", text)
            if closing:
                text = f"{text[: closing.end()]} ({link.url}){text[closing.end() :]}"
            elif re.search(rf"(?<!\w){name}(?!\w)", text):
                self.pending[link.url] = link.text[0].upper() + link.text[1:]
            else:
                continue
            self._given.add(link.url)
        return replace(sentence, text=text)

    def _usable(self, sentence: Sentence) -> Iterator[Link]:
        for number in sentence.citations if sentence.kind in ("text", "item") else ():
            for link in self._sources[number - 1].links:
                is_new = not {link.url, link.url.partition("#")[0]} & self._given
                works = link.url.startswith(("http://", "https://"))
                if (
                    works
                    and is_new
                    and link.text
                    and link.url not in sentence.text
                    and link.text not in link.url.split("//")[1][: len(link.text) + 4]
                ):
                    yield link


def _sentences(piece: Piece, citations: tuple[int, ...]) -> Paragraph:
    block = piece.block
    if block.kind in ("code", "table"):
        return (Sentence(block.text, citations, kind="code" if block.kind == "code" else "table"),)
    if block.kind == "list":
        return tuple(Sentence(item, citations, kind="item") for item in items_of(block))
    if STEP.match(block.text):
        return (Sentence(block.text, citations, kind="item"),)
    return tuple(Sentence(" ".join(s.split()), citations) for s in split_sentences(block.text))


def _joined(first: Paragraph, rest: Paragraph) -> Paragraph:
    if rest[0].kind != "table":
        return first + rest
    row = rest[0].text.partition("\n")[2]  # each piece of a table repeats the header
    return (replace(first[0], text=f"{first[0].text}\n{row}"),)


def _for_mail(paragraph: Paragraph) -> Paragraph:
    """A table as a list that names each value's column, and code set in."""
    first = paragraph[0]
    if first.kind == "code":
        return tuple(
            replace(s, text=re.sub(r"(?m)^(?=.)", _CODE_INDENT, s.text)) for s in paragraph
        )
    if first.kind != "table":
        return paragraph
    header, *rows = ([cell.strip() for cell in line.split("|")] for line in first.text.split("\n"))
    items = []
    for name, *cells in rows or [header]:
        named = zip(
            [*header[1:], *[""] * len(cells)] if rows else [""] * len(cells), cells, strict=False
        )
        values = [
            f"{label}: {cell}" if label and len(header) > 2 else cell
            for label, cell in named
            if cell
        ]
        items.append(
            ": ".join(filter(None, (name, *values)))
            if len(header) <= 2
            else f"{name} ({'; '.join(values)})"
        )
    return tuple(replace(first, text=f"- {item}", kind="item") for item in items)


def _with_numbered_steps(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Bullets that are really steps get numbers. A picture often cut their list in two."""
    merged: list[Paragraph] = []
    for paragraph in paragraphs:
        if merged and all(
            s.kind == "item" and BULLET.match(s.text) for s in (merged[-1][-1], paragraph[0])
        ):
            merged[-1] += paragraph
        else:
            merged.append(paragraph)
    for place, paragraph in enumerate(merged):
        items = [
            BULLET.sub("", s.text, 1)
            for s in paragraph
            if s.kind == "item" and BULLET.match(s.text)
        ]
        orders = [english.is_instruction(item) for item in items]
        if len(items) == len(paragraph) > 1 and orders[0] and 2 * sum(orders) >= len(items):
            numbered = enumerate(zip(paragraph, items, strict=True), 1)
            merged[place] = tuple(replace(s, text=f"{n}. {item}") for n, (s, item) in numbered)
    return merged


def _laid_out(paragraphs: Sequence[Paragraph]) -> str:
    texts = [(" " if p[0].kind == "text" else "\n").join(s.text for s in p) for p in paragraphs]
    is_tight = (
        before[-1].kind == "heading" or before[-1].kind == after[0].kind == "item"
        for before, after in pairwise(paragraphs)
    )
    gaps = ["", *("\n" if tight else "\n\n" for tight in is_tight)]
    return "".join(gap + text for gap, text in zip(gaps, texts, strict=False))


def _shortened(request: str) -> str:
    short = first_words(request, _QUOTED_WORDS)
    return short if len(request.split()) <= _QUOTED_WORDS else f"{short}…"

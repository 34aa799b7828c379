import re
from dataclasses import replace

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from caselore.core.documents import Block, Document
from caselore.core.records import Link
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.text import split_sentences
from caselore.ingest.chunk import chunk_document
from caselore.models.encoder import load_encoder


@pytest.fixture(scope="module")
def count():
    return load_encoder(EmbeddingSettings()).count_tokens


def article(*blocks, title="Guide"):
    return Document(doc_id="d", source="d", title=title, blocks=blocks)


def squeezed(text):
    return re.sub(r"\s", "", text)


def holds_in_order(whole, wanted):
    remaining = iter(whole)
    return all(character in remaining for character in wanted)


word = st.one_of(
    st.sampled_from(
        ["the", "printer", "ERR-4012", "3.10.2", "stops.", "Why?", "配送说明。", "é", "😀"]
    ),
    st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=12),
    st.integers(40, 400).map(lambda size: "x7Q" * size),
)
line = st.builds(
    lambda words, n: " ".join(words * n), st.lists(word, min_size=1, max_size=6), st.integers(1, 4)
)
block = st.one_of(
    st.builds(Block, st.just("heading"), line, st.integers(1, 4)),
    st.builds(
        Block,
        st.sampled_from(["paragraph", "list", "code", "table"]),
        st.lists(line, min_size=1, max_size=6).map("\n".join),
        page=st.sampled_from([None, 1, 2]),
    ),
)


@pytest.mark.slow
@seed(20)
@settings(max_examples=60, deadline=None, database=None)
@given(title=line, blocks=st.lists(block, max_size=7), limit=st.sampled_from([32, 96, 510]))
def test_no_text_is_lost_and_no_chunk_exceeds_the_limit(count, title, blocks, limit):
    chunks = chunk_document(article(*blocks, title=title), limit, count)

    body = squeezed("".join(chunk.text for chunk in chunks))
    everything = squeezed("".join(chunk.section + chunk.text for chunk in chunks))
    assert holds_in_order(body, squeezed("".join(b.text for b in blocks if b.kind != "heading")))
    assert all(holds_in_order(everything, squeezed(b.text)) for b in blocks)
    assert holds_in_order(squeezed(chunks[0].title) + body, squeezed(title))
    for chunk in chunks:
        assert count(chunk.indexed_text) <= limit
        assert chunk.text.strip()


@seed(21)
@given(st.text())
def test_sentences_join_back_into_the_text(text):
    assert "".join(split_sentences(text)) == text


def test_every_piece_of_a_long_table_has_its_header(count):
    rows = [f"BW{n} | Guide rail {n} | {n} weeks" for n in range(80)]
    table = Block("table", "\n".join(["Part | Description | Lead time", *rows]))

    chunks = chunk_document(article(table), 128, count)

    assert len(chunks) > 3
    assert all(chunk.text.startswith("Part | Description | Lead time\n") for chunk in chunks)
    assert [row for chunk in chunks for row in chunk.text.split("\n")[1:]] == rows


def test_steps_stay_whole_and_with_their_introduction(count):
    steps = "\n".join(f"{n}. Turn the dial to position {n} and wait." for n in range(1, 7))
    filler = Block("paragraph", "This sentence only takes up some room. " * 9)
    blocks = (filler, Block("paragraph", "To reset it:"), Block("list", steps), filler)

    chunks = chunk_document(article(*blocks), 128, count)

    assert any(f"To reset it:\n\n{steps}" in chunk.text for chunk in chunks)


def test_a_chunk_knows_its_headings_page_and_links(count):
    link = Link("the portal", "https://example.com/portal")
    blocks = (
        Block("heading", "Billing", 1),
        Block("heading", "Refunds", 2),
        Block("paragraph", "Ask in the portal.", page=3, links=(link,)),
        Block("heading", "Coming soon", 2),
    )

    refunds, empty = chunk_document(article(*blocks), 128, count)

    assert (refunds.section, refunds.page, refunds.links) == ("Billing > Refunds", 3, [link])
    assert refunds.indexed_text == "Guide\nBilling > Refunds\nAsk in the portal."
    assert empty.text == "Coming soon"


def test_search_terms_are_indexed_with_the_first_chunk_and_never_quoted(count):
    document = article(*[Block("paragraph", "The tray holds labels. " * 6)] * 8)
    chunks = chunk_document(replace(document, search_terms="doohickey " * 200), 96, count)
    assert ["doohickey" in chunk.indexed_text for chunk in chunks[:2]] == [True, False]
    assert squeezed("".join(chunk.text for chunk in chunks)) == squeezed(document.text)
    assert max(count(chunk.indexed_text) for chunk in chunks) <= 96

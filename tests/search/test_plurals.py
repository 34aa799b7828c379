"""Keyword search finds irregular plurals, with the index as it was always stored."""

import pytest

from caselore import Caselore
from caselore.retrieval.plurals import other_numbers

from support.homes import write_files

FRENCH = {
    "journal.md": "# Le journal\n\nOuvrez le journal pour voir qui a modifié une facture.",
    "travaux.md": "# Maintenance\n\nLes travaux sont annoncés une semaine avant leur début.",
}
ENGLISH = {
    f"{name}.md": f"# {name}\n\nYou can change the {name} when you open the settings."
    for name in ("logo", "currency", "child")
}


@pytest.mark.parametrize(
    ("language", "singular", "plural"),
    [
        ("fr", "journal", "journaux"),
        ("fr", "jeu", "jeux"),
        ("es", "luz", "luces"),
        ("pt", "cartao", "cartoes"),
        ("it", "fattura", "fatture"),
        ("de", "konto", "konten"),
        ("nl", "prijs", "prijzen"),
        ("en", "index", "indices"),
        ("en", "person", "people"),
    ],
)
def test_each_number_leads_to_the_other(language, singular, plural):
    assert plural in other_numbers(singular, language)
    assert singular in other_numbers(plural, language)


@pytest.mark.parametrize("others", [{}, ENGLISH], ids=["alone", "among English articles"])
def test_keyword_search_finds_the_other_number(home, kb, others):
    lore = Caselore(home)
    lore.ingest(write_files(kb, FRENCH | others))

    assert lore.search("journaux", mode="bm25")[0].doc_id == "kb/journal.md"
    assert lore.search("Travail", mode="bm25")[0].doc_id == "kb/travaux.md"
    assert not others or lore.search("children", mode="bm25")[0].doc_id == "kb/child.md"

"""Plurals that are not their singular with an ending added, such as "journaux" and "luces"."""

from collections.abc import Iterator

# Singular and plural endings, without accents. After "^" they are whole words.
_ENDINGS = {
    "en": "^child:^children ^person:^people ^man:^men ^woman:^women ^mouse:^mice ^foot:^feet "
    "dex:dices ix:ices sis:ses rion:ria lf:lves ife:ives",
    "fr": "al:aux ail:aux eu:eux au:aux ou:oux ^oeil:^yeux",
    "es": "z:ces",
    "pt": "ao:oes ao:aes al:ais el:eis ol:ois il:is m:ns",
    "it": "o:i e:i a:e ma:mi ista:isti io:i co:chi go:ghi ca:che ga:ghe cia:ce ^uomo:^uomini",
    "de": "o:en a:en um:en us:en nis:nisse in:innen ch:cher us:user nd:nder ld:lder ut:uter",
    "nl": "s:zen f:ven heid:heden aam:amen aag:agen aal:alen aan:anen aat:aten eek:eken oon:onen "
    "uur:uren",
}
LANGUAGES = tuple(_ENDINGS)
_LEAST_LETTERS = 3


def other_numbers(word: str, language: str) -> Iterator[str]:
    """What the singular or plural of a word without capitals or accents might be."""
    if len(word) < _LEAST_LETTERS:
        return
    marked = f"^{word}"
    for pair in _ENDINGS.get(language, "").split():
        singular, plural = pair.split(":")
        for ending, other in ((singular, plural), (plural, singular)):
            if marked.endswith(ending) and len(word) != len(ending):
                yield f"{marked.removesuffix(ending)}{other}".removeprefix("^")

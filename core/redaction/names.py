"""Finding people's names: those that are given, and those in a greeting or a signature."""

import unicodedata
from collections.abc import Iterable, Iterator

import regex

from caselore.core.text.email import GREETING, signs_off

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}"
_WORD = regex.compile(rf"(?V1)\[[A-Z_ -]+\]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+")
_UNSPACED_WORD = regex.compile(rf"[{_UNSPACED}]+")
_HONORIFIC = r"(?=先生|女士|小姐|様|さん|さま|님|씨)"
_JOINS = regex.compile(r"\.? |[.'’_-]|, ")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:\n\x1e>])[\s\"'“(*•-]{0,8}\Z")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TITLES = _words(
    "mr mrs ms miss mx dr prof sir madam herr herrn frau m mme mlle monsieur madame sr sra srta "
    "senor senora senhor senhora sig signor signora dhr mevr heer mevrouw pan pani panie jr phd"
)
_PARTICLES = _words("van von der den de del della di da das dos du la le el al bin ben ibn ter y e")
# A name with one of these words is a mailbox's, a team's or a company's.
_ROLES = _words(
    "support team help helpdesk desk service services customer customers client user admin "
    "administrator billing accounts accounting finance sales info office reception it hr ops "
    "payroll security noreply reply notifications notification system bot agent guest visitor "
    "caller anonymous unknown test manager department contact mail hello enquiries orders "
    "ltd llc inc gmbh plc corp company group cafe shop store hotel restaurant "
    "the all everyone there folks guys again friend colleagues experts "
    "sirs damen herren zusammen i"
)
# Names that are everyday words too. They are masked only where they are written as a name.
_EVERYDAY = _words(
    "will may mark bill pat rob sue art drew grant chase frank hope faith grace joy rose lily "
    "daisy ivy dawn summer autumn winter april june august march sunday monday friday max min "
    "ray rich guy don dean cliff chip buck gene jack josh nick norm penny ruby amber crystal pearl "
    "sky river hunter miles lane reed wade ward page price cash bank banks bond book case "
    "day days week weeks long short little small young old new best good strong sharp swift "
    "white black brown green gray grey blue gold silver king queen prince bishop church hall house "
    "hill wood woods field fields stone rock brook lake park street west east north south "
    "cook baker carter mason porter parker walker turner driver farmer fisher potter butler "
    "bell bird fox wolf lamb fish bush berry rice cross power post press read ring love "
    "key keys link lock login main marks mills moon sun star frost snow rain storm light "
    "he she an so do to no on in or as at be by go me my us we can man men son ma ng "
    "more low high early close call chance christian french english job major march hand head"
)


class Names:
    """The names to mask in one text.

    A mailbox such as "Acme Support" is no person, and its words are evidence. It is masked only
    with `organisations`.
    """

    def __init__(self, given: Iterable[str], *, organisations: bool = False) -> None:
        self._parts: set[str] = set()
        self._minor: set[str] = set(_PARTICLES)  # masked only beside another part
        unspaced: set[str] = set()
        for name in (name for written in given for name in _display_names(written)):
            words = {form for word in _WORD.findall(name) for form in _spellings(word)}
            if words & _ROLES - {"i"} and not organisations:
                continue
            self._minor |= {word for word in words if len(word) == 1 or word in _ROLES}
            self._parts |= {word for word in words if len(word) > 1} - _ROLES - _TITLES
            unspaced |= _unspaced_patterns(name)
        self._parts -= _PARTICLES - {"ben", "al", "le"}
        longest_first = sorted(unspaced, key=lambda pattern: (-len(pattern), pattern))
        self._unspaced = regex.compile("|".join(longest_first)) if unspaced else None

    def __bool__(self) -> bool:
        return bool(self._parts or self._unspaced)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        if self._unspaced:
            yield from (match.span() for match in self._unspaced.finditer(text))
        run: list[regex.Match[str]] = []
        for word in _WORD.finditer(text):
            belongs = self._is_part(word[0]) or _fold(word[0]) in self._minor
            if run and not (belongs and _JOINS.fullmatch(text, run[-1].end(), word.start())):
                yield from self._name_in(run)
                run = []
            if belongs or (len(word[0]) == 1 and text.startswith(". ", word.end())):
                run.append(word)
        yield from self._name_in(run)

    def _is_part(self, word: str) -> bool:
        folded = _fold(word)
        if folded in self._parts:
            return True
        # Many languages add a case ending: Kowalskiego, Иванову, Priyas.
        stems = (folded[:-cut] for cut in (1, 2, 3) if len(folded) - cut >= 5)
        return word[0].isupper() and any(s in self._parts and s not in _EVERYDAY for s in stems)

    def _name_in(self, run: list[regex.Match[str]]) -> Iterator[tuple[int, int]]:
        """Yield the name in a run of neighbouring words that could each belong to one."""
        while run and not (run[0][0][0].isupper() or self._is_part(run[0][0])):
            run = run[1:]
        while run and not (run[-1][0][0].isupper() or self._is_part(run[-1][0])):
            run = run[:-1]
        parts = [word for word in run if self._is_part(word[0])]
        if len({word[0] for word in parts}) > 1 or any(map(_is_used_as_name, parts)):
            yield run[0].start(), run[-1].end()


def _is_used_as_name(word: regex.Match[str]) -> bool:
    text, (start, end) = word.string, word.span()
    if _fold(word[0]) not in _EVERYDAY and len(word[0]) > 2:
        return True
    before, after = text[max(0, start - 40) : start], text[end : end + 12]
    line = before.rpartition("\n")[2].strip("\x1e ")
    last = before.rstrip().rpartition("\n")[2].strip("\x1e ")
    stands_alone = regex.match(r"[ \t]*(?:[,.!:\n]|$)", after)
    if stands_alone and (GREETING.fullmatch(f"{line},") or signs_off(last)):
        return True
    if not word[0].istitle() or regex.search(r"\d(?:st|nd|rd|th)? $", before):
        return False
    if regex.match(r" \d|['’]t\b", after):  # May 3, Page 2, Don't
        return False
    addressed = stands_alone or regex.match(
        r"['’]s\b| (?:here|said|says|wrote|has|is|was)\b", after
    )
    titled = regex.search(r"(?i)\b(?:mrs?|ms|dr)\. $", before)
    return bool(addressed or titled or not _SENTENCE_START.search(before))


def _display_names(written: str) -> Iterator[str]:
    """Yield the names in a field such as `"Nair, Priya (Acme)" <priya.nair@acme.com>`."""
    for local in regex.findall(r"(?<![\w.'+-])([\w.'-]{1,64})(?:\+[\w.-]{0,64})?@", written):
        if regex.fullmatch(r"\p{L}+(?:[._]\p{L}[\p{L}'-]*){1,2}\d{0,4}", local):
            yield local
    for name in regex.split(r"[;\n]|<[^<>]{0,320}>|[^\s<>;,]{1,64}@[^\s<>;,]+", written[:2000]):
        name = regex.split(r"[(\[|]| (?:via|from|at|[–@-]) ", name)[0]
        if not regex.search(r"\d|://", name):  # else an id or a handle
            yield name


def _unspaced_patterns(name: str) -> set[str]:
    parts = _UNSPACED_WORD.findall(name)
    if len(whole := "".join(parts)) < 2:
        return set()
    patterns = {r"\s?".join(whole), *(part for part in parts if len(part) > 1)}
    if regex.fullmatch(r"[\p{Han}\p{Hangul}]{3}", whole):
        patterns.add(whole[1:])  # the given name
    return patterns | {whole[:length] + _HONORIFIC for length in (1, 2)}


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    plain: str = regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word.casefold()))
    return plain.translate(str.maketrans("łøđı", "lodi"))


def _spellings(word: str) -> set[str]:
    """Return the forms of a word to look for: Müller is also typed Muller and Mueller."""
    lower = unicodedata.normalize("NFC", word).lower()
    spelled_out = lower.translate({228: "ae", 246: "oe", 252: "ue", 248: "oe", 229: "aa"})
    stem = regex.sub(r"(?<=\p{Cyrillic}{3})[аяй]$", "", lower)
    endings = ("ы", "и", "е", "у", "ю", "я", "ой", "ей", "ем") if stem != lower else ()
    return set(map(_fold, (lower, spelled_out, *(stem + ending for ending in endings))))


_NAME = r"\p{Lu}[\p{L}\p{M}'’-]{0,30}+"
_PARTICLE = "|".join(sorted(_PARTICLES))
_ABBREVIATED = r"(?<=\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|Sra?))\."
_FULL_NAME = rf"{_NAME}(?:(?:{_ABBREVIATED})? (?:(?:{_PARTICLE}) ){{0,2}}{_NAME}){{0,3}}"
_ONLY_A_NAME = regex.compile(
    rf"[\s,.!~–—-]*(?P<name>{_FULL_NAME}|(?<=, |^)\p{{Ll}}{{2,20}}$)(?: team)?"
    r"(?:[.!]?\s*$|\s?[,|(–—]| (?:from|at|-) )"
)
_ADDRESSED = regex.compile(
    rf",? (?P<name>{_FULL_NAME}(?: (?:and|&) {_FULL_NAME})?(?: team| support)?"
    r"|(?<!, )\p{Ll}+(?=,))"
)
_POINTS_TO_A_LINK = (
    r"(?:Click|Tap|Press|See|Look|Start|Go|Read|Check|Sign|Register|Apply|Pay|Download|More|"
    r"Details|Steps|Instructions|Link|Right|Same|Nothing)\b"
)
_INTRODUCED = regex.compile(
    r"\b(?:(?i:my name is|my name['’]s|mein name ist|ich hei(?:ß|ss)e|je m['’]appelle|me llamo|"
    r"mi nombre es|mi chiamo|meu nome é|mijn naam is|nazywam się|меня зовут)|"
    r"(?:Mrs?|Ms|Mx|Dr|Mme|Sra?)\.?|Miss|Herrn?|Frau|Monsieur|Madame|Señora?)"
    rf" (?P<name>{_FULL_NAME})"
    rf"|\b(?:[Tt]his is|I am|I['’]m) (?P<name>{_FULL_NAME})(?= (?:from|at|here|again)\b|,)"
    rf"|(?<=\A(?:[^\n]{{1,40}}[,!]\s{{0,4}})?)(?!{_POINTS_TO_A_LINK})"
    rf"(?P<name>{_FULL_NAME}) here[:,.]"
    r"|(?<=^|\n)(?P<name>\p{Han}{1,4}|\p{Hangul}{2,4}) ?(?:様|さん|先生|女士|님)"
)
_OPENING_WORDS = 6


def find_names(text: str) -> list[str]:
    """Return the names that a message greets, introduces or is signed with."""
    found = [match["name"] for match in _INTRODUCED.finditer(text)]
    found += [name for line in _lines(text) for name in _greeted(line)]
    return list(dict.fromkeys([*_people(found), *find_signers(text)]))


def find_signers(text: str) -> list[str]:
    """Return the names that a message is signed with, in its order."""
    found, lines = [], _lines(text)
    for previous, line in zip(["", *lines], lines, strict=False):
        for sentence in regex.split(r"(?<=[.!?]) ", line):
            found += _thanked(sentence)
        below_sign_off = signs_off(previous) and not _thanked(previous)
        dashed = line is lines[-1] and line[0] in "-–—~" and previous[:1] not in "-–—"
        if (below_sign_off or dashed) and (signed := _ONLY_A_NAME.match(line)):
            found.append(signed[0] if signed[0].endswith("team") else signed["name"])
    return _people(found)


def _lines(text: str) -> list[str]:
    return [line for written in text.splitlines() if (line := written.strip("> \t"))]


def _people(found: list[str]) -> list[str]:
    people = (name for written in found for name in regex.split(r" (?:and|&) ", written))
    return list(dict.fromkeys(filter(_is_a_person, people)))


def _openings(line: str) -> list[int]:
    return [word.end() for word in _WORD.finditer(line[:80])][:_OPENING_WORDS]


def _greeted(line: str) -> list[str]:
    hello = next((end for end in _openings(line) if GREETING.fullmatch(f"{line[:end]},")), None)
    addressed = hello and _ADDRESSED.match(line, hello)
    if not addressed or (line[hello or 0] == "," and regex.match(r" \w", line[addressed.end() :])):
        return []  # "Hello, Outlook keeps crashing"
    return [addressed["name"]]


def _thanked(sentence: str) -> list[str]:
    ends = [end for end in _openings(sentence) if "," not in sentence[:end]]
    closer = max((end for end in ends if signs_off(sentence[:end])), default=0)
    if not closer or sentence[: closer + 1].lower() == "best ":
        return []
    signed = _ONLY_A_NAME.match(sentence[closer:])
    return [signed["name"]] if signed and not signed[0].endswith("team") else []


def _is_a_person(name: str) -> bool:
    words = {_fold(word) for word in regex.findall(r"[\p{L}\p{M}]+", name)}
    return bool(words - _TITLES) and not (words & _ROLES or signs_off(name))

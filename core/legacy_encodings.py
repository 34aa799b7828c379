"""Guessing the encoding of text that is not Unicode and does not name its own."""

import re

_WESTERN = "cp1252"
_OTHER_SCRIPTS = ["cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874"]
_OTHER_SCRIPTS += ["cp932", "euc_jp", "gb18030", "cp950", "cp949"]
_LATIN = (_WESTERN, "cp1250", "cp1254", "iso8859_2", "mac_roman", "cp850", "cp1257")
# The accented letters of one language. Text in the wrong code page mixes several of these sets.
_ALPHABETS = (
    "àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åäöé", "æøåé", "áðéíóúýþæö",
    "ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž",
    "çğıöşüâİ", "ąčęėįšųūž", "āčēģīķļņšūž",
)  # fmt: skip
_PUNCTUATION = "‘’“”„–—…•€£°§©®™«»¿¡×±½¼²³µ·\xa0"
_WORD = re.compile(rb"[A-Za-z]{0,30}[\x80-\xff][A-Za-z\x80-\xff]*")
_HALF_WIDTH_KANA = re.compile("[\uff61-\uff9f]")  # almost any bytes read as these in Shift JIS
_SAMPLE_WORDS = 3000


def guess_encoding(data: bytes) -> str:
    """Pick the likeliest code page. Detectors often misjudge a few accents in English text."""
    words = [m[0] for m, _ in zip(_WORD.finditer(data), range(_SAMPLE_WORDS), strict=False)]
    high = sum(byte > 127 for word in words for byte in word)
    in_runs = sum(len(run) for word in words for run in re.findall(rb"[\x80-\xff]{3,}", word))
    if in_runs > 0.4 * high:
        from charset_normalizer import from_bytes

        lines = (line for line in data.split(b"\n") if not line.isascii())
        sample = b"\n".join(line for line, _ in zip(lines, range(_SAMPLE_WORDS), strict=False))
        for text in (b" ".join(words), sample):
            for match in from_bytes(text, cp_isolation=_OTHER_SCRIPTS):
                if len(_HALF_WIDTH_KANA.findall(str(match))) < high / 4:
                    return match.encoding
    return min(_LATIN, key=lambda name: _oddness([word.decode(name, "replace") for word in words]))


def _oddness(words: list[str]) -> float:
    """Count the characters that text in a Latin script would not have where they stand."""
    odd, letters = 0.0, []
    for word in words:
        for before, char, after in zip(" " + word, word, word[1:] + " ", strict=False):
            if char.isascii():
                continue
            if char.isalpha() and char not in "µºª":
                letters.append(char if char == "İ" else char.lower())
                odd += char.isupper() and (before.islower() or len(word) == 1)
                odd += 0.5 * (len(word) == 1 and char not in "àéèå")
            elif char not in _PUNCTUATION:
                odd += 2
            elif before.isalpha() and after.isalpha() and char not in "’–—…\xa0":
                odd += 1.5
    foreign = min(sum(letter not in alphabet for letter in letters) for alphabet in _ALPHABETS)
    return odd + 0.4 * foreign

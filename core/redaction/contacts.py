"""Finding e-mail addresses and phone numbers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from caselore.core.redaction.cues import follows, is_reference

# Scripts that put no space around an address must not be taken for part of it.
_LETTER = "A-Za-z\u00c0-\u024f\u0370-\u052f"
_LOCAL = rf"{_LETTER}0-9._%+\-"
_AT = re.compile(
    r"(?P<plain>@|%40|＠|&#64;)|[\[({<](?:at|ät|arroba)[\])}>]|(?P<word> (?:at|arroba) )", re.I
)
_BEFORE_AT = re.compile(
    rf"(?<![{_LOCAL}])[{_LOCAL}]{{1,64}}+(?:(?:['’]| ?[\[(]dot[\])] ?| dot )[{_LOCAL}]{{1,64}}+)?"
    r"(?= ?\Z)"
)
_DOT = r"(?:[.．]| ?[\[({](?:dot|\.|punkt|point|punto)[\])}] ?| (?:dot|punkt|punto|ponto) )"
_DOMAIN = re.compile(
    rf" ?(?P<domain>(?:[{_LETTER}0-9-]{{1,63}}+{_DOT}){{1,8}}(?P<top>[{_LETTER}]{{2,24}}+))(?!\d)",
    re.IGNORECASE,
)
# After the @ of a Java object, a package's version, an image's scale or a systemd unit.
_NOT_A_DOMAIN = re.compile(
    r"(?:v?\d+\.\d|\d(?:\.\d)?x\.).*"
    r"|sha\d+\..*|.*\.(?:internal|localdomain)"
    r"|.*\.(?i:png|jpe?g|gif|svg|webp|js|css|json|jar|tgz|log|class|service|socket|timer|slice)"
)
_OBJECT_HASH = re.compile(r"(?=[a-f]*\d)[0-9a-f]{5,16}\.\w+")
_COMMON_TOP = re.compile(r"(?i)com|net|org|edu|gov|info|[a-z]{2}")
_MAIL_PROVIDER = re.compile(
    r"(?i)(?:gmail|googlemail|hotmail|yahoo|gmx|proton(?:mail)?|aol|yandex|qq)\b"
)
_EMAIL_CUE = re.compile(
    r"(?i)(?:mail\w*|courriel|correo|address|adresse|write to|reach me|contact me)"
    r"(?:[\s:]|\b(?:me|us|is|ist|est|es|at|on|to)\b){0,8}$"
)
_NOT_A_MAILBOX = re.compile(r"(?i)in|up|on|me|us|it|is|account|settings|e?-?mail|address|arrives?")
_LONGEST_LOCAL = 140


def find_emails(text: str) -> Iterator[tuple[int, int]]:
    for at in _AT.finditer(text):
        if not (after := _DOMAIN.match(text, at.end())):
            continue
        before = _BEFORE_AT.search(text, max(0, at.start() - _LONGEST_LOCAL), at.start())
        if before and _is_address(before, at, after):
            yield before.start(), after.end()


def _is_address(before: re.Match[str], at: re.Match[str], after: re.Match[str]) -> bool:
    text, local, domain = at.string, before[0], after["domain"]
    if local == "git" or _NOT_A_DOMAIN.fullmatch(domain):
        return False
    if not _COMMON_TOP.fullmatch(after["top"]):
        is_call = text.startswith("(", after.end()) and text[before.start() - 1] == "$"
        if is_call or _OBJECT_HASH.fullmatch(domain):
            return False
    is_spaced = before.end() < at.start() or after.start("domain") > at.end()
    if not (at["word"] or (at["plain"] and is_spaced)):
        return True
    # "Log in at acme.com" and "Support @ Acme.io" are sentences, so more evidence is needed.
    if _NOT_A_MAILBOX.fullmatch(local) or text.startswith("/", after.end()):
        return False
    return bool(
        "." not in domain
        or _MAIL_PROVIDER.match(domain)
        or follows(_EMAIL_CUE, text, before.start())
        or (at["plain"] and re.search(r"[^\W\d][._][^\W\d]", local))
        or re.fullmatch(r"[a-z]{2,}[._](?!html|json|ya?ml|exe|com|net|org)[a-z]{3,}", local)
    )


_NUMBER = re.compile(
    r"(?=[+＋(\d])(?<![0-9A-Za-z_/#$€£+])(?<![0-9A-Za-z][.-])(?<!\d[:,])"
    r"\(?[+＋]? ?\(?\d(?:(?:\) ?-?|[ \u00a0]?\(|[ \u00a0\u202f\u3000./–‑‐－ー-]| [/–-] )?\d){6,60}+"
    r"|(?:(?<=(?i:tel|tlf|mob|fax)[.-])|(?<=wa\.me/))\+?\d(?:[ -]?\d){6,14}+"
)
_WORD = re.compile(r"\S+")
_RUNS_ON = re.compile(r"(?!ext)[A-Za-wyz_%]|[:,]\d|-[A-Za-z]")
_TIME = r"(?:[01]?\d|2[0-4])\.?(?:[0-5][05]|59)"
_NOT_A_PHONE = re.compile(
    r"\d{4}([./-])\d\d?\1\d\d?(?!\d)(?!\1)|\d\d?([./-])\d\d?\2(?:\d{4}|\d\d)(?!\d)(?!\2)"  # dates
    rf"|(?=\d\d?\.|\d{{4}}\D){_TIME} ?[–-] ?(?=\d\d?\.|\d{{4}}){_TIME}(?![\d.-]?\d)"  # hours
    r"|(?:[012]\d(?:00|15|30|45)[ /]){2,}[012]\d(?:00|15|30|45)(?!\d)"
    r"|(?:19|20)\d\d ?[–/-] ?(?:19|20)\d\d(?![\d.-]?\d)"  # years
    r"|\d{1,3}(?:\.\d{1,3}){3}(?![.\d])|\+?\d+\.\d{1,6}(?= |$)"  # IP addresses, decimals
)
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?(?:\([2-9]\d\d\) ?-?|[2-9]\d\d[ .–‑-])\d{3}[ .–‑-]\d{4}")
_NATIONAL = re.compile(r"\(?0[1-9]\d{0,3}\)?(?:\D{1,3}\d{2,8}){1,5}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[ .]\d{3})+")

_PHONE = (
    r"(?:\b(?:(?:tele|cell|smart)?phone|t[eé]l|tlf|tfno?|ph|mob|cel|cell|fax|gsm|whats ?app|"
    r"wa\.me|landline|hotline|msisdn|t[eé]l[eé](?:f|ph)o+n\w*|mobi[el]\w*|handy\w*|festnetz\w*|"
    r"(?:ruf|durch)(?:nummer|wahl)|portable|m[oó]vil|cell?ular\w?|telem[oó]vel|fone|puh|"
    r"puhelin\w*|kom[oó]rk\w+|cep|ponsel|điện thoại|sđt|τηλ\w*|тел|телефон\w*|моб\w*|"
    r"هاتف\w*|جوال\w*|טלפון|נייד)\b(?! (?:app|version|site|browser))"
    r"|电话|電話|手机|手機|携帯|전화|휴대폰|핸드폰|연락처|फ़?ोन|मोबाइल|โทร)"
)
_ASKS_FOR_A_CALL = (
    r"\b(?:(?:call|ring|text|reach|contact|dial|sms|get)\w{0,3} (?:me|us|him|her|them|back)|"
    r"callback|"
    r"be (?:reached|contacted|called)|reachable|(?:my|new|contact|work|home|direct) n(?:umber|o)|"
    r"erreich\w+(?: \w+){0,2} unter|meine nummer|rückruf\w*|joignable|joindre|"
    r"(?:r?appele[zr]|contactez)[ -]moi|(?:mon|mi|meu|mio) n[uú]m[eé]ro|ll[aá]m[ae]n?me|"
    r"chiam\w+mi|bel (?:mij|me)|mijn nummer|ring (?:til )?m[ei]g|мой номер|\w*звоните)\b"
)
_LINKING = (
    r"(?:\W|[はが是为為는은]|号码?|號碼?|番号|번호|\b(?:back|on|at|is|number|no|nr|to|directly|from|work|home|"
    r"ist|lautet|nummer|est|au|le|es|al|è|é|er|är|på|op|n[uú]m[eé]ro|numer)\b){0,14}$"
)
_LABELLED = re.compile(
    rf"(?:{_PHONE}|{_ASKS_FOR_A_CALL}){_LINKING}"
    r"|(?:^|[\n\x1e|•·] {0,3}|  )"
    r"(?:[mtpfcwohd][:.]|\([mtpfcwohd]\)|direct:|office:|[☎📞📱]\W?)\s*$",
    re.IGNORECASE,
)
_MENTIONED = re.compile(
    rf"(?:{_PHONE}|{_ASKS_FOR_A_CALL})[^.!?\n\d]{{0,40}}$"
    rf"|(?<!api )(?<!system )\b(?:call(?:ed|ing)?|ring|dial\w*|text|sms|contact|"
    rf"ligu?(?:e|ar) para|llam\w+|appele[rz]|chiam\w+|bel|zadzwoń\w*)\b{_LINKING}",
    re.IGNORECASE,
)
_LABEL_AFTER = re.compile(rf" ?\((?:{_PHONE}|m|work|home|direct)\)| is my (?:\w+ )?number", re.I)
# Where a mobile number is recognised by its usual layout, whatever the team's regions.
_COMMON_REGIONS = (
    *("US", "GB", "DE", "FR", "ES", "IT", "NL", "BE", "CH", "AT", "IE", "PT", "PL", "SE", "RU"),
    *("TR", "IN", "CN", "JP", "KR", "ID", "PH", "AU", "NZ", "BR", "MX", "CO", "AR", "ZA", "NG"),
    *("SA", "AE", "EG"),
)
_MIN_DIGITS, _MAX_DIGITS = 7, 15
_MAX_GROUPS = 8


def find_phones(text: str, regions: Sequence[str] = ()) -> Iterator[tuple[int, int]]:
    """Yield each phone number. One that is valid in any of `regions` needs no other evidence."""
    for match in _NUMBER.finditer(text):
        words = [word.span() for word in _WORD.finditer(text, *match.span())]
        if _RUNS_ON.match(text, match.end()):
            words.pop()
        # A run of digits can hold a phone number beside a date, a time or a second number.
        first, opens = 0, True
        while first < len(words):
            start = words[first][0]
            if other := _NOT_A_PHONE.match(text, start, match.end()):
                end = other.end()
            elif end := _end_of_phone(text, words[first:], tuple(regions), opens=opens):
                is_in_brackets = text[start] == "(" and ")" not in text[start:end]
                yield start + 1 if is_in_brackets else start, end
            opens = bool(end)
            first = max(first + 1, sum(word_start < end for word_start, _ in words))


def _end_of_phone(
    text: str, words: list[tuple[int, int]], regions: tuple[str, ...], *, opens: bool
) -> int:
    """Return where the phone number that starts with the first word ends, or 0 if there is none.

    `opens` says that no unexplained digits stand directly before it.
    """
    start = words[0][0]
    if not (opens or text[start] in "(+＋" or _NORTH_AMERICAN.match(text, start)):
        return 0
    candidates = {
        end: re.sub(r"\d", lambda digit: str(int(digit[0])), unicodedata.normalize("NFKC", written))
        for _, end in reversed(words[:_MAX_GROUPS])
        if (written := text[start:end])[-1].isdecimal()
        and _MIN_DIGITS <= sum(map(str.isdecimal, written)) <= _MAX_DIGITS
    }
    if not candidates:
        return 0
    labelled = opens and follows(_LABELLED, text, start)
    if opens and not labelled and is_reference(text, start):
        return 0
    for end, written in candidates.items():
        if _is_certain(written, regions, opens=opens):
            return end
    if not opens:
        return 0
    mentioned = follows(_MENTIONED, text, start, reach=70)
    for end, written in candidates.items():
        if labelled or _is_likely(written) or _LABEL_AFTER.match(text, end):
            return end
        if end == words[-1][1] and _is_common_mobile(written, mentioned=mentioned):
            return end
    return 0


def _is_certain(written: str, regions: tuple[str, ...], *, opens: bool) -> bool:
    bare = written.lstrip("(")
    if bare.startswith("+"):
        return _national_layout(written, None) is not None
    if _NORTH_AMERICAN.fullmatch(written if ")" in written else bare):
        return opens or not bare.replace(" ", "").isdecimal()  # else it ends a list of numbers
    if not opens:
        return False
    if bare.startswith("00"):
        return _national_layout("+" + bare[2:], None, mobile=bare.isdecimal()) is not None
    code, *rest = _groups(written)
    if len(code) == 2 and len(rest) > 1 and len(written) > 12 and "." not in written:
        layout = _national_layout(f"+{bare}", None, mobile=True) or ("",)  # the + was left out
        if [layout[0].removeprefix("0"), *layout[1:]] == rest:
            return True
    digits = "".join(_groups(written))
    return any("".join(_national_layout(written, region) or ()) == digits for region in regions)


def _is_likely(written: str) -> bool:
    digits = sum(map(str.isdecimal, written))
    if written.lstrip("(").startswith("+"):
        return digits >= 10 and not written.lstrip("(+ ").startswith("0")
    if re.fullmatch(r"\(\d{2,4}\) ?\d{3,5}[ -]\d{4}", written):
        return digits >= 10
    return 10 <= digits <= 12 and bool(_NATIONAL.fullmatch(written))


def _is_common_mobile(written: str, *, mentioned: bool) -> bool:
    """Whether it is a mobile number, grouped as its country groups them.

    The grouping is free if the sentence mentions a phone, or for bare digits that start with 0.
    """
    groups = _groups(written)
    digits = "".join(groups)
    any_layout = mentioned or (len(groups) == 1 and digits.startswith("0") and len(digits) > 9)
    if not 9 <= len(digits) <= 12 or digits.startswith("00") or written.count("/") > 1:
        return False
    if not any_layout and (len(groups) == 1 or _THOUSANDS.fullmatch(written) or "." in written):
        return False
    only_mobiles = any_layout or len(groups) < 4  # four groups are seldom anything else
    layouts = (_national_layout(written, region, mobile=only_mobiles) for region in _COMMON_REGIONS)
    return any(
        groups in (layout, (layout[0].removeprefix("0"), *layout[1:]))
        or (any_layout and "".join(layout) == digits)
        for layout in layouts
        if layout
    )


@lru_cache(maxsize=1024)  # a text is redacted until it is stable, so each number comes twice
def _national_layout(
    written: str, region: str | None, *, mobile: bool = False
) -> tuple[str, ...] | None:
    """Return the groups of digits that its country writes it in, or None if it is not valid."""
    import phonenumbers
    from phonenumbers import PhoneNumberFormat, PhoneNumberType

    try:
        number = phonenumbers.parse(written, region)
    except phonenumbers.NumberParseException:
        return None
    kind = phonenumbers.number_type(number)
    is_mobile = kind in (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE)
    if kind == PhoneNumberType.UNKNOWN or (mobile and not is_mobile):
        return None
    return _groups(phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))


def _groups(written: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+", written))

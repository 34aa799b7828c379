"""Finding keys and tokens by their shape or their place: in a link, a cookie or a command."""

import re
from collections.abc import Iterator
from itertools import pairwise

from caselore.core.redaction.cues import follows

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----)[\s\S])*+-----END [A-Z0-9 ]{1,40}-----|(?:(?:\s|\\n)*+[\w+/=]{16,}+)*+)"
)
_ISSUED = re.compile(
    r"(?<![0-9A-Za-z_-])(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}[\w-]"
    r"|(?:gh[pousr]|github_pat|npm|hf|shp(?:at|ss|ca)|whsec|dop_v1|[sr]k_(?:live|test))_"
    r"(?=[a-z_]{0,60}[A-Z0-9])\w{10,}"
    r"|(?:sk|glpat|xox[a-z]|xapp|pypi|GOCSPX|key|xkeysib)-(?=[\w-]{0,60}\d)(?=[\w-]{0,60}\w{12})"
    r"[\w-]{16,}|ATATT[\w=-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|SK[0-9a-f]{32}\b"
    r"|\d{8,10}:AA[\w-]{30,}|[0-9a-f]{32}-us\d\d?\b|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)",
    re.ASCII,
)
_ARGUMENT = r"""["']?(?![\[$<{%*-])((?<=["'])[^"'\n]{1,128}(?=["'])|[^\s"';]{1,128})"""
_OPTIONS = r"\b[^\n]{0,200}? "
# The secret is the one group that took part in the match.
_IN_SYNTAX = re.compile(
    r"://[^\s:/@\[]{0,128}:(?![\[$<{])([^\s/]{1,128})@(?=[\w\[])"
    r"|hooks\.slack\.com/services/([\w/]{20,})"
    r"|\b(?i:bearer) +(?=[\w.~+/-]{0,80}\d)([\w.~+/-]{10,}[\w=]=*)"
    r"|\b(?i:authorization)\W{1,4}(?i:basic|token|bearer|apikey|ssws) +"
    r"(?![a-z]+\b(?!=))([\w.~+/-]{8,}=*)"
    r"|<[\w.:-]{0,40}(?i:password|secret|token|apikey)>(?![\[$])([^<\s]{1,256})</"
    r"|(?i:password|secret|secret\.key|token)</name>\s{0,40}<value>(?![\[$])([^<\s]{1,256})</"
    r"""|(?i:password|secret|apikey)" value="(?![\[$<{])([^"\s]{1,256})\""""
)
_IN_COMMAND = re.compile(
    rf"\b(?:curl{_OPTIONS}(?:-u|--user) ?['\"]?[^\s:]{{1,128}}:{_ARGUMENT}"
    rf"|(?:mysql\w*|mariadb[\w-]*|7z|unrar){_OPTIONS}-p{_ARGUMENT}"
    rf"|(?:sshpass|mongo(?:sh|dump|restore)?|(?:docker|podman|az|oc|cf) login){_OPTIONS}-p "
    rf"{_ARGUMENT}|(?:sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|unzip){_OPTIONS}-P ?{_ARGUMENT}"
    rf"|redis-cli{_OPTIONS}-a {_ARGUMENT}|ldap(?:search|add|modify){_OPTIONS}-w {_ARGUMENT}"
    r"|(?:sqlplus|expdp|impdp) (?:-\w+ )?\w{1,40}/(?![\[$<{])([^\s@]{1,128})"
    rf"|net use\b[^\n]{{0,200}}? /user:\S+ (?!/){_ARGUMENT}"
    rf"|(?i:connect to \w{{1,40}} user \w{{1,40}} using) {_ARGUMENT}"
    rf"|(?:IDENTIFIED BY|(?i:identified by)(?= ['\"])|ConvertTo-SecureString(?: -String)?) "
    rf"{_ARGUMENT}|(?<=-)(?:store|key)pass {_ARGUMENT}"
    rf"|(?<=--)(?:password|token|api-key|secret) (?!(?:option|flag|and|or|is|to|with)\b)"
    rf"(?![A-Z_]+\b){_ARGUMENT}|smbclient{_OPTIONS}-U ?[^\s%]{{1,64}}%{_ARGUMENT})"
)

_COOKIE_HEADER = re.compile(r"(?i)cookies?[\"']?: ?[\"']?(?=[\w.-]{1,80}=)")
_COOKIE = re.compile(r"(?:; ?)?(?P<name>[\w.-]{1,80})=\"?(?P<value>[^\s;\"']*)\"?")
_COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite", "priority"})
_PARAMETER = re.compile(r"=(?P<value>[\w%+/~:.-]{6,}+=*+)", re.ASCII)
_PARAMETER_NAME = re.compile(r"(?P<in_link>[?&#;])?(?P<name>[\w.-]{1,40})$", re.ASCII)
_SESSION = re.compile(r"(?i).*(?:sess(?:ion)?[_-]?(?:id|key)?|[cx]srf)|(?:.*[._-])?sid")
_GRANTS_ACCESS = re.compile(
    r"(?i).*(?:token|secret|signature|credential|jwt|hmac)|(?:.*[_-]|api|oob|auth|access|reset)?"
    r"(?:key|code|sig|auth|otp|nonce)|saml(?:response|art)|rlkey"
)
_NAMES_A_THING = re.compile(r"(?i).*(?:id|uri|url)|utm_.*|v|ref|page|commit|sha\d*|etag")
_ACTION = re.compile(
    r"(?i)(?<![a-z])(?:reset\w*|recover\w*|forgot|passw\w+|invit\w+|verif\w+|confirm\w*|activat\w+|"
    r"validat\w+|magic\w*|log[_-]?[io]n|sign[_-]?(?:in|up)|o?auth|sso|tokens?|unsubscribe|unlock|"
    r"accept|join|share[ds]?|(?:web)?hooks?|zuruecksetzen|einladung|reinitialis\w+|restablecer|"
    r"recuperar|redefinir)(?![a-z])"
)
_SAYS_IT_ACTS = re.compile(
    r"(?i)(?:reset|invit\w+|verif\w+|confirm\w*|activat\w+|magic|log-?in|sign-in) (?:link|url)"
    r"|to (?:reset|verify|confirm|activate|accept|sign in|log in)\b"
)
_PROVES_IDENTITY = re.compile(r"(?i)reset|passw|verif|confirm|activat|invit")
_NAMED_TOKEN = re.compile(
    r"(?i:(?<![a-z])key|sess(?:ion)?[ _-]?id|cookie(?: value)?)[\"']?(?: ?[:=]| is| was)? ?[\"']?"
    r"(?<=\W)([A-Za-z0-9][\w+-]{19,}+)(?![./]\w)"
)
_PATH_SEGMENT = re.compile(r"/(?P<value>[\w%=~.-]{16,}+)", re.ASCII)
_HOLDS_DOCUMENTS = re.compile(
    r"(?i)(?:articles?|commits?|blob|tree|docs?|pages?|posts?|issues|tickets?|requests?|/d)$"
)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HEXADECIMAL = re.compile(r"(?i)(?<![a-z\d])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{16,}(?![a-z\d])")
_RANDOM = re.compile(r"(?<![^\s\"'`(=])[A-Za-z0-9+/_-]{32,}+={0,2}(?![\w@]|\.\w)")
_IDENTIFIER = re.compile(
    r"(?:\b(?i:id|sha\d*|hash|etag|checksum|order)|[a-z]I[dD]|_id|clid|utm_\w+)\W{1,4}$"
)
_SYLLABLES = re.compile(r"[A-Z][a-z]{2,}|[a-z]{3,}|(?<![^\W_])[A-Z]{3,}(?![^\W_])")
_LINK_REACH = 200


def find_credentials(text: str) -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in _PRIVATE_KEY.finditer(text))
    yield from (match.span() for match in _ISSUED.finditer(text))
    for pattern in (_IN_SYNTAX, _IN_COMMAND):
        yield from (match.span(match.lastindex or 0) for match in pattern.finditer(text))
    for match in _RANDOM.finditer(text):
        if _is_random(match[0]) and not follows(_IDENTIFIER, text, match.start()):
            yield match.span()
    yield from _cookies(text)
    for match in _PARAMETER.finditer(text):
        if _is_secret_parameter(match):
            yield match.start("value"), match.start("value") + len(match["value"].rstrip(".:"))
    for match in _PATH_SEGMENT.finditer(text):
        value = match["value"].rstrip(".")
        if _is_token(value) and _is_secret_segment(match):
            yield match.start("value"), match.start("value") + len(value)
    for match in _NAMED_TOKEN.finditer(text):
        if _is_token(match[1]) and not _UUID.fullmatch(match[1]):
            yield match.span(1)


def _is_secret_segment(match: re.Match[str]) -> bool:
    link, value = _link_before(match), match["value"]
    if _HOLDS_DOCUMENTS.search(link):
        return False
    if _acts(link):
        return True
    start = match.start() - len(link)
    after = match.string[match.end() : match.end() + 40]
    around = f"{match.string[max(0, start - 40) : start]} {after}"
    is_key = _is_random(value) and not re.search("[0-9a-f]{12}", value)
    return "://" in link and bool(is_key or _SAYS_IT_ACTS.search(around))


def _cookies(text: str) -> Iterator[tuple[int, int]]:
    for header in _COOKIE_HEADER.finditer(text):
        position = header.end()
        while cookie := _COOKIE.match(text, position):
            value, position = cookie["value"], cookie.end()
            is_setting = len(value) < 8 or re.fullmatch(r"[A-Za-z_/-]{1,19}|\[\w+\]", value)
            if not is_setting and cookie["name"].lower() not in _COOKIE_ATTRIBUTES:
                yield cookie.span("value")


def _is_secret_parameter(match: re.Match[str]) -> bool:
    link, value = _link_before(match), match["value"].rstrip(".:")
    if not (named := _PARAMETER_NAME.search(link[-41:])):
        return False
    name = named["name"]
    if _SESSION.fullmatch(name):
        return len(value) >= 12 and not value.startswith("0x") and not _is_made_of_words(value)
    if not named["in_link"]:
        return False
    acts = _acts(link)
    if _GRANTS_ACCESS.fullmatch(name) and not re.match(r"(?i)error|status", name):
        is_short_code = acts and bool(re.fullmatch(r"\d{6,}|(?=.*\d)[A-Za-z\d]{8,}", value))
        return is_short_code or (len(value) >= 16 and not _is_made_of_words(value))
    if name.lower() in ("id", "guid", "uuid", "hash"):
        return acts and _is_token(value) and bool(_PROVES_IDENTITY.search(link))
    return acts and _is_token(value) and not _NAMES_A_THING.fullmatch(name)


def _link_before(match: re.Match[str]) -> str:
    before = match.string[max(0, match.start() - _LINK_REACH) : match.start()]
    return before.rsplit(None, 1)[-1] if before and not before[-1].isspace() else ""


def _acts(link: str) -> bool:
    """Whether a link's path or query says that it signs in, resets, invites or the like."""
    path = re.sub(r"^.*?://[^/]*", "", link)
    return bool(_ACTION.search(path) or _ACTION.search(re.sub(r"(?=[A-Z][a-z])", "-", path)))


def _is_token(value: str) -> bool:
    """Whether a part of a link was generated, unlike an article's number and title."""
    if re.search(r"\.[a-z]{2,4}$", value):
        return False
    if _UUID.fullmatch(value) or _HEXADECIMAL.search(value):
        return True
    letters = sum(map(str.isalpha, value))
    return len(value) >= 16 and letters >= 8 and not _is_made_of_words(value)


def _is_random(word: str) -> bool:
    """Whether it switches between capitals, small letters and digits far more than names do."""
    classes = [_class_of(c) for c in word if c.isalnum()]
    switches = sum(a != b and (a, b) != ("capital", "small") for a, b in pairwise(classes))
    is_path = len(classes) < 0.88 * len(word)
    is_mixed = {"capital", "small", "digit"} <= set(classes) and switches > 0.27 * len(word)
    return is_mixed and not (is_path or _is_made_of_words(word) or _UUID.search(word))


def _class_of(character: str) -> str:
    if character.isdigit():
        return "digit"
    return "capital" if character.isupper() else "small" if character.islower() else "other"


def _is_made_of_words(value: str) -> bool:
    """Whether most of its letters form words, as in `getOAuth2TokenV2` or `123-reset-a-pin`."""
    if value.isalnum() and value.islower() and re.search(r"\d[a-z]+\d", value):
        return False
    words = (w for w in _SYLLABLES.findall(value) if re.search(r"(?i)[aeiouy]", w))
    spelled = sum(len(word) for word in words if not re.search(r"(?i)[^aeiouy]{5}", word))
    counted = len(re.sub(r"[\W_]|(?<![^\W_])\d+(?![^\W_])", "", value))
    return spelled > 0.66 * counted

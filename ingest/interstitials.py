"""Recognising what a site serves in a page's place: a bot challenge, a sign-in or a soft 404.

Help articles are often about these very things, so a page's wording counts only when it has
little else to say.
"""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from caselore.ingest.sources.site import Page

Interstitial = Literal["challenge", "sign-in", "not found"]

_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_CHALLENGE_MARKUP = re.compile(
    rb"_cf_chl_opt|cf-browser-verification|cf-error-details|captcha-delivery\.com|px-captcha"
    rb"|_Incapsula_Resource\?(?!SWJIYLWA)|\.well-known/sgcaptcha|anubis_challenge|wsidchk"
    rb"|sucuri_cloudproxy|gokuProps|errors(?:\.|&#46;)edgesuite"
)
_CHALLENGE_TITLE = re.compile(
    r"(?:just a|one) moment(?:, please)?|please wait|attention required|pardon our interruption"
    r"|(?:security|bot|browser|human|robot) (?:check|checkpoint|verification|challenge)"
    r"(?: screen)?"
    r"|checking (?:your browser|if the site connection).*|are you (?:a )?(?:human|robot)"
    r"|(?:verify(?:ing)?|making sure|confirm) (?:that )?you(?: are|['’]re) "
    r"(?:a )?(?:human|not a .*)"
    r"|please wait while your request is being verified|ddos-guard|captcha|request rejected"
    r"|nur einen moment|un instant|un momento|een moment geduld"
)
_CHALLENGE_ADDRESS = re.compile(r"(?i)captcha|challenge|perfdrive|bot-?check")
_NOT_FOUND = re.compile(
    r"(?:(?:oops|whoops|sorry|error|404)\W+)*(?:404(?: error)?|(?:404 )?(?:\w+ ){0,2}not found"
    r"|(?:this|that|the) (?:page|article)[\w'’ ]{0,30} (?:does(?: not|n['’]t) exist|no longer \w+"
    r"|(?:can ?not|can['’]t|could(?: not|n['’]t)) be found|is(?: not|n['’]t) available)"
    r"|we (?:can ?not|can['’]t|could(?: not|n['’]t)) find (?:th|what)[\w'’ ]{0,40}"
    r"|\w+ nicht gefunden|\w+ (?:introuvable|non trouvée?|no encontrad[ao]|não encontrad[ao]"
    r"|non trovata|niet gevonden|не найдена)|nie znaleziono strony"
    r"|ページが見つかりません|页面不存在)"
    r"(?:\W+404)?"
)
_SIGN_IN_TITLE = re.compile(
    r"(?:please )?(?:sign|log)[ -]?[io]n\b.{0,40}|welcome back|anmeld\w+|connexion|se connecter"
    r"|inicia[r]? sesi[oó]n|accedi|entrar|inloggen|ログイン|登录|вход"
)
_SIGN_IN_PATH = re.compile(r"(?i)/(?:log[_-]?[io]n|sign[_-]?in|sso|o?auth\w*|session|access)\b")
_PASSWORD_BOX = re.compile(rb"""<input[^>]{0,500}?type=["']?password""", re.I)
_IDENTITY_BOX = re.compile(r"(?i)e-?mail|user|login|identifier|password")
_HOME_PATH = re.compile(
    r"(?i)(?:/(?:[a-z]{2}(?:[_-][a-z]{2,4})?|help|support|docs|portal|kb|s|home|solutions))*"
)
_FEW_WORDS = 60


@dataclass(frozen=True)
class _Outline:
    titles: list[str]  # the title's parts and the first heading, in lower case
    text: str
    words: int  # outside the navigation
    asks_who: bool  # it has a box for an address, a user name or a password


def interstitial(page: Page, *, moved: bool) -> Interstitial | None:
    """Return what the reply is, if it is not the page. `moved`: it came after a redirect."""
    if any(name in page.headers for name in _CHALLENGE_HEADERS):
        return "challenge"
    outline = _outline(page) if "html" in page.headers.get("content-type", "html") else None
    is_brief = outline is not None and outline.words < _FEW_WORDS

    def is_titled(pattern: re.Pattern[str]) -> bool:
        return outline is not None and any(map(pattern.fullmatch, outline.titles))

    is_marked = (is_brief or page.status != 200) and _CHALLENGE_MARKUP.search(page.body)
    if is_marked or (is_brief and is_titled(_CHALLENGE_TITLE)):
        return "challenge"
    if page.status in (401, 403) or (moved and _PASSWORD_BOX.search(page.body)):
        return "sign-in"
    if page.status != 200 or outline is None or not is_brief:
        return None
    sent_to_sign_in = moved and _SIGN_IN_PATH.search(urlsplit(page.url).path)
    if (sent_to_sign_in and (outline.asks_who or not outline.words)) or (
        outline.asks_who and is_titled(_SIGN_IN_TITLE)
    ):
        return "sign-in"
    return "not found" if is_titled(_NOT_FOUND) else None


def brief_wording(page: Page) -> str | None:
    """All that a short page says, less its own address, which an error page may repeat."""
    outline = _outline(page) if "html" in page.headers.get("content-type", "html") else None
    if page.status != 200 or outline is None or not 0 < outline.words < _FEW_WORDS:
        return None
    path = urlsplit(page.url).path.rstrip("/")
    return outline.text.replace(path, "") or None


def leads_to_challenge(url: str) -> bool:
    return bool(_CHALLENGE_ADDRESS.search(url.partition("?")[0]))


def is_home(url: str) -> bool:
    """Whether an address is a site's or a help centre's front page, in any language."""
    path = re.sub(r"/(?:(?:index|default)\.\w+)?$", "", urlsplit(url).path)
    return bool(_HOME_PATH.fullmatch(path))


def _outline(page: Page) -> _Outline | None:
    from lxml import etree, html

    try:
        root = html.document_fromstring(
            page.body.decode(page.charset or "utf-8", "replace").encode(),
            html.HTMLParser(encoding="utf-8"),
        )
    except etree.ParserError:
        return None  # it is empty, which the reader reports
    titles = re.split(r" [|–—·•-] |: ", root.findtext(".//title") or "")
    etree.strip_elements(root, "head", "script", "style", "nav", "footer", "aside", with_tail=False)
    content = next(root.iter("main"), root)
    titles += [heading.text_content() for heading in content.xpath("(.//h1 | .//h2)[1]")]
    boxes = (f"{box.get('type')} {box.get('name')}" for box in content.iter("input"))
    text = " ".join(content.itertext())
    return _Outline(
        titles=[" ".join(title.lower().split()).strip(".…!? ")[:200] for title in titles],
        text=" ".join(text.split()),
        words=max(len(text.split()), len(re.findall(r"[\u3040-\u9fff]", text)) // 2),
        asks_who=any(_IDENTITY_BOX.search(box) for box in boxes if not box.startswith("hidden")),
    )

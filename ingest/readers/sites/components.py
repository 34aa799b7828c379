"""What a component, shortcode or template tag shows, whichever generator's syntax it came in."""

import html
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from caselore.core.decoding import clean_text
from caselore.ingest.readers.html.callouts import callout_kind
from caselore.ingest.readers.html.icons import icon_markup
from caselore.ingest.readers.sites.page import HIDE, SHOW, Page, in_words


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BOXES = _names(
    "admonition alert aside banner blockquote callout hint message notice panel pageinfo"
)
_TABS = _names("tab tabitem tabpanel codetab codegroupitem contenttab")
_FOLDS = _names("accordion accordionitem collapse collapsible detail details expand expandable faq "
                "faqitem spoiler toggle")  # fmt: skip
_PICTURES = _names(
    "figure frame image img picture screenshot themedimage idealimage zoom gallery video audio "
    "wistia loom asciinema reactplayer iframe tweet x instagram gist qr"
)
_ICONS = _names("icon icons fa fontawesomeicon octicon emoji")
_KEYS = _names("kbd key keys button btn badge label tag pill chip")
_VIDEOS = {"youtube": "https://www.youtube.com/watch?v=", "vimeo": "https://vimeo.com/"}
_LAYOUT = _names(
    "tabs tabpane tabgroup tablist codegroup codetabs steps stepper columns column cols col row "
    "grid cards cardgroup cardgrid cardpane accordiongroup center container section fragment "
    "browseronly browserwindow layout rawhtml html markdown md nomarkdown block code table div "
    "span toc tocinline tableofcontents doccardlist children br hr break spacer divider seo anchor"
)
_STAFF = (
    r"(?:internal|staff|private|hidden|hide|draft|comment|todo|fixme"
    r"|editors?(?= note)|agents?(?= only))"
)
_FOR_STAFF = re.compile(rf"(?:for |only )?{_STAFF}(?: (?:only|notes?|content|block|section|info))*")
_PLATFORMS = _names("mac macos windows linux ios android desktop mobile")
_AN_ID = re.compile(r"\S*/\S*[^\s\d]\S*|\S+\.[a-z]\w{1,3}|(?=\S*\d)[\w-]{8,}")  # or a file's name
_CAPTIONS = ("title", "label", "caption", "summary", "header", "heading", "headline", "question")
_TEXTS = ("content", "text", "body", "message", "description", "children", "answer")
_TARGETS = ("href", "to", "url", "link", "page")
_STYLING = _names(
    "class classname style id key width height color colour size icon icontype src srcset sources "
    "variant align target rel cols columns groupid default defaultvalue open lang language alt "
    "markdown theme inline loading slot querystring lazy horizontal arrow img image linktext"
)
_PLANS = ("plan", "plans", "tier", "tiers", "edition", "editions")
_STATES_A_CONDITION = re.compile(
    r"\b(?:only|beta|alpha|deprecated|experimental|preview|required?|requires|optional|premium|"
    r"enterprise|paid|pro|legacy)\b"
)
_ANNOUNCES = re.compile(
    r"note|notice|badge|banner|callout|only|requir|gate|availab|feature|^plans?$"
)


@dataclass(frozen=True)
class Tag:
    name: str
    shown: str  # as a message names it, such as <PlanNote>
    attributes: dict[str, Any] = field(default_factory=dict)  # None: a value made by code
    arguments: tuple[str, ...] = ()  # those without a name
    has_body: bool = False
    is_alone: bool = True  # on its line

    @property
    def key(self) -> str:
        return _key(self.name)

    def text(self, *names: str) -> str:
        """The first of these attributes that holds text."""
        lowered = {name.lower(): value for name, value in self.attributes.items()}
        return next(filter(None, (_as_text(lowered.get(name)) for name in names)), "")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.rpartition("/")[2].lower())


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(filter(None, map(_as_text, value)))
    return str(value).strip() if isinstance(value, str | int | float) else ""


class Components:
    """Turns the tags of one file, as they come, into marks."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._wordings = {_key(name): clean_text(text) for name, text in page.site.wordings.items()}
        self._endings: defaultdict[str, list[str]] = defaultdict(list)
        self._tab_labels: dict[str, str] = {}
        self._step = 0

    def has_wording(self, name: str) -> bool:
        return _key(name) in self._wordings

    def open(self, tag: Tag) -> str:
        start, end = self._meaning(tag)
        if not tag.has_body:
            return start + end
        self._endings[tag.key].append(end)
        return start

    def close(self, name: str) -> str:
        endings = self._endings[_key(name)]
        return endings.pop() if endings else ""

    def _meaning(self, tag: Tag) -> tuple[str, str]:
        """What stands before the tag's body, and what after it."""
        key, words = tag.key, in_words(tag.name)
        if key in self._wordings:
            return self._worded(tag, self._wordings[key])
        styles = (words, *tag.arguments[:1], tag.text("audience", "visibility", "type", "style"))
        is_for_staff = any(_FOR_STAFF.fullmatch(in_words(style)) for style in styles)
        says_something = tag.has_body or tag.text(*_TEXTS) or _FOR_STAFF.fullmatch(words)
        if is_for_staff and says_something and key not in (*_TABS, *_KEYS):
            self._page.lose(
                f"The page uses `{tag.shown}`, whose text seems meant for staff and is left out. "
                'To keep it, give the wording "{children}" in the source\'s `components` setting.'
            )
            return HIDE, SHOW
        has_text = tag.has_body or tag.text(*_TEXTS, *_CAPTIONS) or tag.arguments
        if has_text and (key in _BOXES or callout_kind(key)) and not tag.text(*_PLANS):
            return self._callout(tag)
        if key in _TABS:
            return self._tab(tag)
        if key in _PLATFORMS and tag.has_body:
            return self._box(tab_start(self._page, tag.name.capitalize()), "</div>")
        if key == "step":
            self._step += 1
            return self._box(f'<ol start="{self._step}"><li>{self._title(tag)}', "</li></ol>")
        if key in _FOLDS:
            title = tag.text(*_CAPTIONS, "name") or " ".join(tag.arguments[:1])
            summary = f"<summary>{self._page.caption(title)}</summary>"
            return self._box(f"<details>{summary}{self._texts(tag)}", "</details>")
        return self._minor_meaning(tag)

    def _minor_meaning(self, tag: Tag) -> tuple[str, str]:
        """The same for pictures, icons, layout, links and keys, which make no box of their own."""
        key, words = tag.key, in_words(tag.name)
        if key in _PICTURES:
            return self._picture(tag)
        if not tag.has_body and (key in _ICONS or "icon" in words.split() or _is_tick(key)):
            name = " ".join([words, *tag.arguments, tag.text("name", "icon", "type")])
            if "false" in tag.attributes.values():
                name += " false"
            markup = icon_markup(name, tag.text("aria-label", "label", "title"))
            return self._page.inline(markup), ""
        if key in _LAYOUT or key.endswith("provider"):
            return self._layout(tag)
        if link := self._link(tag):
            return link
        if key in _KEYS and not tag.text(*_PLANS):
            return self._key_or_badge(tag)
        return self._unknown(tag)

    def _box(self, start: str, end: str) -> tuple[str, str]:
        return self._page.block(start), self._page.block(end)

    def _title(self, tag: Tag, *names: str) -> str:
        title = tag.text(*names or _CAPTIONS)
        return f"<p>{self._page.caption(title)}</p>" if title else ""

    def _texts(self, tag: Tag) -> str:
        return self._title(tag, *_TEXTS)

    def _callout(self, tag: Tag) -> tuple[str, str]:
        styles = [tag.text(name) for name in ("type", "style", "kind", "variant", "color", "level")]
        styles += [tag.text("severity", "context", "intent", "theme"), *tag.arguments[:1], tag.key]
        kind = next(filter(None, map(callout_kind, styles)), "Note")
        said = [word for word in tag.arguments if not callout_kind(word)]
        title = tag.text(*_CAPTIONS) or " ".join(
            word for word in said if " " in word or len(said) < len(tag.arguments)
        )
        start = callout_start(self._page, kind, title) + self._texts(tag)
        return self._box(start, "</div>")

    def _picture(self, tag: Tag) -> tuple[str, str]:
        """Its caption. An image's `alt` and `title` describe it, and are not shown."""
        title = self._title(tag, "title") if tag.key == "figure" else ""
        caption = title + self._title(tag, "caption")
        if tag.is_alone or caption:
            return self._box("<figure>", f"{caption}</figure>")
        source, description = (html.escape(tag.text(name)) for name in ("src", "alt"))
        return self._page.inline(f'<img src="{source}" alt="{description}">'), ""

    def _tab(self, tag: Tag) -> tuple[str, str]:
        value = tag.text("value")
        label = tag.text(*_CAPTIONS, "name", "tabname") or self._tab_labels.get(value) or value
        return self._box(tab_start(self._page, label or " ".join(tag.arguments[-1:])), "</div>")

    def _layout(self, tag: Tag) -> tuple[str, str]:
        if tag.key in ("steps", "stepper"):
            self._step = 0
        for choice in tag.attributes.get("values") or ():
            if isinstance(choice, dict):
                self._tab_labels[_as_text(choice.get("value"))] = _as_text(choice.get("label"))
        if not tag.is_alone and tag.key in (
            "span",
            "fragment",
            "anchor",
            "code",
            "html",
            "rawhtml",
        ):
            return "", ""
        title = tag.text("title")
        return self._box(tab_start(self._page, title) if title else "<div>", "</div>")

    def _link(self, tag: Tag) -> tuple[str, str] | None:
        """A link, card, button or embedded video: its words, linked to where it leads."""
        target = tag.text(*_TARGETS) or (tag.text("src") if tag.key in ("file", "embed") else "")
        if tag.key in _VIDEOS and (
            video := tag.text("id", "videoid") or "".join(tag.arguments[:1])
        ):
            target = _VIDEOS[tag.key] + video
        if not target or tag.text(*_PLANS):
            return None
        anchor = f'<a href="{html.escape(self._page.to_text(target))}">'
        words = tag.text(*_CAPTIONS, "text", "name", "linktext")
        if tag.key == "contentref" and tag.has_body:  # GitBook repeats the link inside
            return self._box("<div>", "</div>")
        if tag.has_body and not words:
            return self._page.inline(anchor), self._page.inline("</a>")
        link = f"{anchor}{self._page.caption(words) or html.escape(self._page.to_text(target))}</a>"
        if not tag.is_alone and not tag.has_body:
            return self._page.inline(link), ""
        return self._box(
            f"<div><p>{link}</p>{self._title(tag, 'description', 'subtitle')}", "</div>"
        )

    def _key_or_badge(self, tag: Tag) -> tuple[str, str]:
        is_key = tag.key in ("kbd", "key", "keys", "button", "btn")
        said = tag.text(*_TEXTS, *_CAPTIONS, "name") or ("+" if is_key else " ").join(tag.arguments)
        if tag.has_body:
            return ("", "") if is_key or tag.is_alone else (" ", " ")
        if not said:
            return self._unknown(tag)
        return self._page.inline(self._page.caption(said if is_key else f"({said})")), ""

    def _worded(self, tag: Tag, wording: str) -> tuple[str, str]:
        if not wording:
            return HIDE, SHOW

        def value(name: re.Match[str]) -> str:
            if name[1].isdecimal() and 0 < int(name[1]) <= len(tag.arguments):
                return tag.arguments[int(name[1]) - 1]
            if not (text := tag.text(name[1].lower())):
                self._page.lose(
                    f"The wording of `{tag.shown}` needs `{name[1]}`, which the page lacks. "
                    "Add it to the page, or change the source's `components` setting."
                )
            return text or f"[{in_words(name[1])}]"

        before, wraps, after = wording.partition("{children}")
        before, after = (re.sub(r"\{([\w-]+)\}", value, part) for part in (before, after))
        if not wraps:
            return self._fact(tag, before), ""
        return before, after

    def _fact(self, tag: Tag, words: str) -> str:
        """A Note of its own where the tag has its line to itself, and else words in the line."""
        if tag.is_alone:
            kind, _, rest = words.partition(": ")
            kind, words = (kind, rest) if kind in ("Warning", "Note", "Tip") else ("Note", words)
            start = callout_start(self._page, kind, "")
            return self._page.block(f"{start}{self._page.caption(words)}</div>")
        return self._page.inline(self._page.caption(words)) + (" " if tag.has_body else "")

    def _unknown(self, tag: Tag) -> tuple[str, str]:
        said = _plain_words(tag)
        is_described = tag.has_body and not said
        if not is_described:
            self._page.lose(
                f"The page uses `{tag.shown}`, which has no wording. "
                "Say what it shows in the source's `components` setting."
            )
        fact = ""
        if said:
            sentence = said[0].upper() + said[1:] + ("" if said[-1] in ".!?" else ".")
            fact = self._fact(tag, sentence if tag.is_alone else f"({said})")
        if not tag.has_body:
            return fact, ""
        if not tag.is_alone and not tag.text("title"):
            return fact, ""
        start, end = self._box(f"<div>{self._title(tag)}{self._texts(tag)}", "</div>")
        return start + fact, end


def _is_tick(key: str) -> bool:
    return key in ("check", "checkmark", "tick", "cross", "xmark", "yes", "no")


def _plain_words(tag: Tag) -> str:
    """The fact that an unknown tag seems to state, from its name and arguments; else no text."""
    name = in_words(tag.name)
    caption = tag.text(*_CAPTIONS)
    if (plan := tag.text(*_PLANS)) and _ANNOUNCES.search(name):
        plans = " or ".join(p if not p.islower() else p.title() for p in re.split(r", *", plan))
        return f"{caption or 'this feature'} needs the {plans} plan"
    shown_apart = (*_CAPTIONS, *_TEXTS) if tag.has_body else ()
    details = [word for word in tag.arguments if not _AN_ID.fullmatch(word)]
    for attribute, value in tag.attributes.items():
        lowered, text = attribute.lower(), _as_text(value)
        is_styling = lowered in _STYLING or lowered.startswith(("data-", "aria-", "client:"))
        if (
            text
            and text != "false"
            and not is_styling
            and not _AN_ID.fullmatch(text)
            and lowered not in shown_apart
        ):
            if lowered in (*_CAPTIONS, *_TEXTS):
                details.append(text)
            else:
                details.append(in_words(attribute) + ("" if text == "true" else f": {text}"))
    if not details:
        return name if _STATES_A_CONDITION.search(name) else ""
    is_its_own_text = len(details) == 1 and details[0] == tag.text(*_TEXTS, *_CAPTIONS)
    return details[0] if is_its_own_text else f"{name}, {', '.join(details)}"


def callout_start(page: Page, kind: str, title: str) -> str:
    heading = f"<h6>{page.caption(title)}</h6>" if title else ""
    return f'<div class="admonition {kind.lower()}">{heading}'


def tab_start(page: Page, label: str) -> str:
    text = html.unescape(re.sub("<[^<>]*>", "", page.caption(label)))
    return f'<div data-tab-label="{html.escape(text)}">'

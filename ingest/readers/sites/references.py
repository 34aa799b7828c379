"""The files that a page names, found without reading it in full. Examples in code count too."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from caselore.ingest.readers.sites.addresses import split_target
from caselore.ingest.readers.sites.snippets import snippet_files

TEMPLATE_TAG = re.compile(
    r"\{\{[<%](?P<shortcode>(?:(?!\{\{[<%]).)*?)[>%]\}\}"
    r"|\{%-?(?P<statement>(?:(?!\{%).)*?)-?%\}"
    r"|\{\{-?(?P<output>(?:[^{}\n]|\n(?!\n))*?)-?\}\}",
    re.DOTALL,
)
INCLUDES = frozenset({
    "include", "include_relative", "include_cached", "include-markdown", "render", "partial",
    "readfile", "insert", "snippet", "reuse", "include_file",
})  # fmt: skip
LINKS = frozenset({"ref", "relref", "link", "post_url"})

_ARGUMENT = re.compile(
    r"""(?:([\w-]++)\s*(?:=|:(?=\s))\s*)?(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|`([^`]*+)`|([^\s,]+))""",
    re.DOTALL,
)
_IMPORT = re.compile(
    r"""\bfrom\s*["'](?:!*raw-loader!([^"'\n]+)|([^"'\n]{1,300}\.(?:mdx?|markdown)))["']"""
)
_LINK = re.compile(
    r"\]\(\s*(?:<([^<>\n]{1,500})>|((?:[^\s()]|\([^\s()]{0,100}\)){1,500}+))"
    r"|^ {0,3}\[[^\]\n]{1,200}\]:[ \t]*<?([^\s<>]+)"
    r"""|\b(?:href|to|url|link|page)=\{?["']([^"'\n]{1,500})""",
    re.MULTILINE,
)
WIKI_LINK = re.compile(
    r"(!?)\[\[(?![\[:]|\s)([^\[\]\n|]{1,500}?)(?:\\?\|([^\[\]\n]{0,500}))?\]\](?!\()"
)
_MYST = re.compile(
    r"^ *(?:```+|:::+)\{(?:note|tip|hint|warning|caution|danger|important|admonition|seealso|figure"
    r"|image|toctree|include|literalinclude|code-block|list-table|tab-set|dropdown|only|eval-rst)\}"
    r"|^\([\w:.-]+\)=$|(?<![\w`])\{(?:ref|doc|term|guilabel|menuselection|kbd)\}`",
    re.MULTILINE,
)
_SPHINX_INCLUDE = re.compile(r"(?:include::|include\}) *([^\s<].*)")
_SPHINX_TARGET = re.compile(r"[:{](?:doc|ref|numref|any)[:}]`(?:[^`<]*<([^`<>]+)>|([^`]+))`")
_MYST_TARGET = re.compile(r"\]\(<?(?:project:)?([^\s():<>]{1,300})>?\)|<project:([^\s<>]+)>")
_HEADING = r"(?:#{1,6} +(?P<marked>.+)|(?:(?:[^\w\s]){3,}\n)? ?(?P<ruled>\S.*)\n[^\w\s|]{3,} *$)"
_LABEL = re.compile(
    r"^ *(?:\.\. _`?([^:`\n]+)`?:|\(([^()\n]+)\)=|:name: +(\S+)) *$"
    rf"(?=(?:\s*\n(?:\.\. _.*|\(.*\)=)$){{0,9}}\s*\n{_HEADING}|)",
    re.MULTILINE,
)
_TITLE = re.compile(
    r"^# +(\S.*)|^ ?(\S.*)\n(?:=+|[#*~^]{3,}) *$|<h1\b[^<>]*>([^<]*.)", re.MULTILINE
)


class WikiLink(NamedTuple):
    is_embed: bool
    target: str
    label: str

    @classmethod
    def of(cls, match: re.Match[str]) -> Self:
        return cls(bool(match[1]), match[2].strip(), (match[3] or "").strip())

    @property
    def note(self) -> str:
        return self.target.partition("#")[0].strip()

    @property
    def part(self) -> str:
        return self.target.partition("#")[2].strip()


def wiki_links(text: str) -> Iterator[WikiLink]:
    return map(WikiLink.of, WIKI_LINK.finditer(text))


def is_for_sphinx(path: str, text: str, generator: str | None) -> bool:
    """Whether a page is in reStructuredText, or in the Markdown that Sphinx reads, MyST."""
    if not path.lower().endswith(".md"):
        return path.lower().endswith(".rst")
    return generator == "sphinx" or (generator in (None, "none") and bool(_MYST.search(text)))


def sphinx_includes(text: str) -> Iterator[str]:
    return (name.strip() for name in _SPHINX_INCLUDE.findall(text))


def sphinx_targets(text: str) -> Iterator[str]:
    """The documents and labels that a page refers to."""
    for pattern in (_SPHINX_TARGET, _MYST_TARGET):
        yield from (" ".join((found[1] or found[2]).split()) for found in pattern.finditer(text))


def labels_in(text: str) -> Iterator[tuple[str, str]]:
    """Each of Sphinx's labels, with the heading that follows it if one does."""
    for label in _LABEL.finditer(text):
        yield label[1] or label[2] or label[3], (label["marked"] or label["ruled"] or "").strip()


def stated_fields(fields: Mapping[str, Any], body: str) -> dict[str, Any]:
    """The front matter, or else the fields that open a page in reStructuredText."""
    return dict(fields or re.findall(r"^:(\w+): +(.*)", body[:300], re.MULTILINE))


def title_of(fields: Mapping[str, Any], body: str) -> str:
    heading = _TITLE.search(body)
    return str(fields.get("title") or (heading[heading.lastindex or 0] if heading else "")).strip()


def tag_parts(match: re.Match[str]) -> tuple[str, str]:
    """A tag's name, which starts with a slash if it is a closing one, and the text after it."""
    inner = re.sub(r"^/\s+", "/", (match["shortcode"] or match["statement"] or "").strip())
    name, *rest = inner.split(maxsplit=1) or [""]
    if match["statement"] and name.startswith("end") and not rest:
        name = "/" + name[3:].lstrip("_-")
    elif len(name) > 1 and name.endswith("/"):
        name, rest = name[:-1], ["/"]
    return name, "".join(rest)


def tag_arguments(rest: str) -> Iterator[tuple[str | None, str, bool]]:
    """Each argument's name if it has one, its text, and whether that was in quotes."""
    rest = re.sub(r"(?:^|(?<=[\s\"]))/$", "", rest)
    for name, double, single, raw, bare in _ARGUMENT.findall(rest):
        yield name or None, bare or single or raw or double.replace('\\"', '"'), not bare


def target_of(name: str, rest: str) -> str:
    """The file that an include or a link names."""
    given = (text for key, text, _ in tag_arguments(rest) if key in (None, "file", "path", "page"))
    target = next(given, "")
    return f"./{target}" if name == "include_relative" else target


def shortcode_file(name: str) -> str:
    return f"shortcodes/{name}"


def included_names(text: str) -> Iterator[str]:
    yield from snippet_files(text)
    yield from (match[1] or match[2] for match in _IMPORT.finditer(text))
    for tag in TEMPLATE_TAG.finditer(text):
        name, rest = tag_parts(tag)
        if name in INCLUDES:
            yield target_of(name, rest)
        elif tag["shortcode"] and name[:1].isalpha():
            yield shortcode_file(name)


def link_targets(text: str) -> Iterator[tuple[str, bool]]:
    """Each target within the site, and whether a tag such as `ref` says that it is a page."""
    for tag in TEMPLATE_TAG.finditer(text):
        name, rest = tag_parts(tag)
        if name in LINKS and (target := target_of(name, rest).partition("#")[0]):
            yield target, True
    for link in _LINK.finditer(text):
        target = split_target(link[link.lastindex or 0].replace("\\", ""))[0]
        is_a_file = re.search(r"\.(?!md$|mdx$|rst$|html$)[a-z]{2,4}$", target)
        if target and not is_a_file and not re.match(r"[A-Za-z][\w+.-]*:|//|\{", target):
            yield target, False

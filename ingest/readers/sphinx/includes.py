"""What is filled in before a page is parsed: its includes, and the site's own substitutions."""

import re
import textwrap
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from caselore.ingest.readers.sites.page import UNKNOWN, Page, Scope

_OPTIONS = r"(?P<options>(?:\n[ \t>]*:[\w-]+:.*)*)"
_INCLUDES = {
    "rst": re.compile(rf"^(?P<margin>[ \t]*)\.\. +include:: *(?P<name>\S.*){_OPTIONS}", re.M),
    "md": re.compile(
        rf"^(?P<margin>[ \t>]*)(?P<fence>```+|:::+)\{{include\}} *(?P<name>\S.*){_OPTIONS}"
        r"\s*\n[ \t>]*(?P=fence)[ \t]*$",
        re.MULTILINE,
    ),
}
_STANDARD = re.compile(r"<([a-z\d-]+\.txt)>")  # docutils' own lists of symbols
_CODE_OR_SUBSTITUTION = re.compile(
    r"^ *(```+|~~~+)(?!\{(?!code|literal))(?:.*\n)+? *\1 *$|`[^`\n]+`|\{\{ *([\w.-]+) *\}\}", re.M
)


def with_includes(text: str, page: Page, scope: Scope, markup: str) -> str:
    """Those that are shown as code, are in the other markup or are missing stay directives."""

    def filled(match: re.Match[str]) -> str:
        name = match["name"].strip()
        options = dict(re.findall(r":([\w-]+): *(.*)", match["options"]))
        if standard := _STANDARD.fullmatch(name):
            file = files("docutils.parsers.rst") / "include" / standard[1]
            return file.read_text("utf-8") if file.is_file() else match[0]
        is_apart = options.keys() & {"literal", "code"} or markup_of(name, markup) != markup
        if is_apart or not page.site.included(scope.path, name):
            return match[0]
        with page.including(name, scope, part=match["options"]) as found:
            part = part_of(found.text, options, page) if found else ""
            part = with_includes(part, page, scope, markup).strip("\n")
        return textwrap.indent(f"{part}\n", match["margin"], lambda _: True)

    return _INCLUDES[markup].sub(filled, text)


def markup_of(name: str, otherwise: str) -> str:
    return {"md": "md", "rst": "rst"}.get(name.rpartition(".")[2].lower(), otherwise)


def part_of(text: str, options: Mapping[str, Any], page: Page) -> str:
    """The part of a file that an include's options ask for; nothing if it has no such part."""
    written = {name: str(value or "").strip() for name, value in options.items()}
    lines = text.split("\n")
    first, last = (written.get(name, "") for name in ("start-line", "end-line"))
    lines = lines[_number(first) : _number(last)]
    if chosen := re.findall(r"(?=[\d-])(\d*)(-?)(\d*)", written.get("lines", "")):
        spans = ((int(a or 1) - 1, _number(b if dash else a)) for a, dash, b in chosen)
        lines = [line for start, end in spans for line in lines[start:end]]
    text = "\n".join(lines)
    for name in ("start-after", "start-at", "end-before", "end-at"):
        if mark := re.sub(r"""^(["'])(.*)\1$""", r"\2", written.get(name, "")):
            before, found, after = text.partition(mark)
            if not found:
                page.lose("An include's start or end is not in its file. Correct the include.")
                return ""
            kept = found if name.endswith("-at") else ""
            text = kept + after if name.startswith("start") else before + kept
    return text


def _number(written: str) -> int | None:
    return int(written) if re.fullmatch(r"-?\d{1,9}", written) else None


def with_rst_substitutions(text: str, conf: Mapping[str, Any]) -> str:
    """The text with what Sphinx adds to every page, which it defines wherever it stands."""
    added = [str(conf.get(name, "")) for name in ("rst_prolog", "rst_epilog")]
    # A prolog's roles must be declared before they are used.
    roles = re.findall(r"^\.\. role::.*(?:\n +.*)*", added[0], re.MULTILINE)
    for name in ("version", "release"):
        if conf.get(name) and f".. |{name}|" not in "".join([text, *added]):
            added.append(f".. |{name}| replace:: {conf[name]}")
    return "\n\n".join([*roles, text, *map(textwrap.dedent, added)])


def with_myst_substitutions(text: str, values: Mapping[str, Any], page: Page) -> str:
    """MyST's parser would run each as a template, so only plain names are filled in, here."""

    def filled(match: re.Match[str]) -> str:
        if not match[2]:
            return match[0]
        if isinstance(value := values.get(match[2]), str | int | float):
            page.spend(len(str(value)))
            return str(value).strip()
        return gap_for(match[2], page) if values else match[0]

    return _CODE_OR_SUBSTITUTION.sub(filled, text) if "{{" in text else text


def gap_for(name: str, page: Page) -> str:
    return page.to_text(page.unknown_value(name)).removeprefix(UNKNOWN)

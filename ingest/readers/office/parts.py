"""Charts, SmartArt and formulas, which Word and PowerPoint store in the same way."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from caselore.core.documents import Block
from caselore.core.tables.cells import shown_value
from caselore.ingest.readers.layout import table_block

EMBEDDED_OBJECT = (
    "An embedded object, such as a spreadsheet or an old equation, is not read. "
    "Paste its content in as text or as a table."
)


def parse_part(data: bytes) -> Any:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))


def chart_blocks(data: bytes) -> Iterator[Block]:
    """A chart's titles, and its figures as a table with a row for each series."""
    chart = parse_part(data)
    titles = (_drawn_text(title) for title in chart.iterfind(".//{*}title"))
    yield Block("paragraph", "\n".join(filter(None, titles)))
    rows: list[list[str]] = []
    header: dict[int, str] | None = None
    # The newer kinds of chart, such as a waterfall, keep their figures apart from their series.
    for series in (*chart.iterfind(".//{*}ser"), *chart.iterfind("{*}chartData/{*}data")):
        categories = _points(series, "cat", "xVal", "strDim")
        values = _points(series, "val", "yVal", "numDim")
        if categories != header:
            header = categories
            rows.append(["", *categories.values()])
        name = " ".join(v.text or "" for v in series.iterfind("{*}tx//{*}v"))
        rows.append([name, *(values.get(index, "") for index in categories or values)])
    yield table_block(rows)


def _drawn_text(element: Any) -> str:
    return "".join(text.text or "" for text in element.iter("{*}t", "{*}v")).strip()


def _points(series: Any, *names: str) -> dict[int, str]:
    """Values as shown, by their position: a point with no value is not stored at all."""
    points: dict[int, str] = {}
    for holder in (found for name in names for found in series.iterfind(f"{{*}}{name}")):
        number_format = holder.findtext(".//{*}formatCode")
        for point in holder.iter("{*}pt"):
            text = "".join(point.itertext()).strip()
            is_number = number_format and re.fullmatch(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", text)
            shown = shown_value(float(text), number_format) if is_number else text
            index = int(point.get("idx", len(points)))
            points[index] = f"{shown} {points.get(index, '')}".strip()  # outer levels come last
    return dict(sorted(points.items()))


def smart_art_block(data: bytes) -> Block:
    items = map(_drawn_text, parse_part(data).iter("{*}p"))
    return Block("list", "\n".join(f"- {item}" for item in items if item))


def formula_text(element: Any) -> str:
    """An Office formula on one line, with the signs that its layout stands for."""
    tag = etree.QName(element).localname

    def part(name: str) -> str:
        return "".join(map(formula_text, element.iterfind(f"{{*}}{name}"))).strip()

    def sign(name: str, default: str) -> str:
        found = element.find(f"{{*}}{tag}Pr/{{*}}{name}")
        return default if found is None else str(next(iter(found.attrib.values()), default))

    def scripts() -> str:
        pairs = (("_", part("sub") or part("lim")), ("^", part("sup")))
        return "".join(mark + _term(text) for mark, text in pairs if text)

    match tag:
        case "t":
            return str(element.text or "")
        case "f":
            # Three and a half must not become 31/2.
            gap = " " if element.getprevious() is not None else ""
            return f"{gap}{_term(part('num'))}/{_term(part('den'))}"
        case "sSup" | "sSub" | "sSubSup" | "limLow":
            return _term(part("e")) + scripts()
        case "sPre":
            return f"{scripts()} {part('e')}"
        case "rad":
            degree = part("deg")
            return f"({part('e')})^(1/{degree})" if degree else f"√({part('e')})"
        case "nary":
            return f"{sign('chr', '∫')}{scripts()} {part('e')}"
        case "func":
            return f"{part('fName')} {_term(part('e'))}"
        case "d":
            inner = sign("sepChr", "|").join(map(formula_text, element.iterfind("{*}e")))
            return f"{sign('begChr', '(')}{inner}{sign('endChr', ')')}"
    joint = {"m": "; ", "eqArr": "; ", "mr": ", ", "oMathPara": "; "}.get(tag, "")
    return joint.join(filter(None, map(formula_text, element.iterchildren("*"))))


def _term(text: str) -> str:
    return text if re.fullmatch(r"[\w.,]+|\([^()]*\)", text) else f"({text})"

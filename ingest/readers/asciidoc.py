"""AsciiDoc, parsed by all2md once the forms that it lacks are rewritten as ones that it has."""

import re
from collections.abc import Iterator

from all2md.options.asciidoc import AsciiDocOptions
from all2md.options.markdown import MarkdownRendererOptions
from all2md.parsers.asciidoc import AsciiDocParser
from all2md.renderers.markdown import MarkdownRenderer

from caselore.core.decoding import clean_text, decode_text
from caselore.core.documents import Document
from caselore.core.text.looks import STRUCK_OUT, raised
from caselore.ingest.readers.article import make_article
from caselore.ingest.readers.front_matter import is_draft, search_terms, split_tags, stated_audience
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.markdown import markdown_blocks

_VERBATIM = re.compile(r"-{4,}|\.{4,}|```\w*")
_CONDITION = re.compile(r"(ifdef|ifndef|ifeval|endif)::([^\[]*)\[(.*)\]")
_ATTRIBUTE = re.compile(r":(!?)([\w-]+)(!?):(?: +(.*))?")
_TABLE = re.compile(r"(?ms)^(?:\[([^\n]*)\]\n)?\|={3,}\n(.*?)^\|={3,}$")
_CELL = re.compile(
    r"(?:(?<!\S)(?:(\d+)?(?:\.(\d+))?([+*]))?(?:[<^>])?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|"
)
_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "zwsp": "", "plus": "+", "amp": "&", "deg": "°"}
_CARET = "\ufdd4"  # keeps a power's caret from the parser


def read(job: FileJob, report: Report) -> Iterator[Document]:
    attributes: dict[str, str] = {}
    lines = clean_text(decode_text(job.data, job.source.encoding)).split("\n")
    text = _TABLE.sub(_one_row_a_line, "\n".join(_preprocessed(lines, attributes, report)))
    fields = {name.removeprefix("page-"): value or "true" for name, value in attributes.items()}
    if is_draft(fields):
        report.skip("It is marked as a draft. Remove the mark to publish it.")
        return iter(())
    # As bytes, since the parser would take a short text for a file's name.
    tree = AsciiDocParser(AsciiDocOptions(strip_comments=True)).parse(text.encode("utf-8"))
    markdown = MarkdownRenderer(MarkdownRendererOptions()).render_to_string(tree)
    return make_article(
        job,
        markdown_blocks(markdown.replace(_CARET, "^")),
        audience=stated_audience(fields),
        metadata={"tags": split_tags(fields["tags"])} if "tags" in fields else {},
        search_terms=search_terms(fields),
    )


def _preprocessed(lines: list[str], attributes: dict[str, str], report: Report) -> Iterator[str]:
    """The lines that the built page has, without comments and unmet conditions."""
    shown: list[bool] = []
    fence = comment = ""
    for line in map(str.rstrip, lines):
        if comment or (not fence and re.fullmatch("/{4,}", line)):
            comment = "" if line == comment else comment or line
            continue
        if condition := _CONDITION.fullmatch(line):
            line = _apply_condition(condition, shown, attributes, report)
            if not line:
                continue
        if not all(shown):
            continue
        if line.startswith("include::"):
            report.warn("What `include` brings in is left out. Ingest the built pages to have it.")
        elif fence or _VERBATIM.fullmatch(line):
            fence = "" if line == fence else fence or ("```" if line[0] == "`" else line)
            yield "----" if line.startswith("```") else line
        elif entry := _ATTRIBUTE.fullmatch(line):
            attributes[entry[2]] = _filled(entry[4] or "", attributes)
            if entry[1] or entry[3]:
                del attributes[entry[2]]
        elif title := re.fullmatch(r"\.([^\s.].*?):?", line):  # of a block
            yield from (_inline(_filled(title[1], attributes), report) + ":", "")
        elif not line.startswith(("//", "toc::")):
            yield _inline(_filled(line, attributes), report)


def _apply_condition(
    condition: re.Match[str], shown: list[bool], attributes: dict[str, str], report: Report
) -> str:
    """Open or close a conditional block in `shown`. Returns the text of a one-line condition."""
    kind, names, content = condition.groups()
    if kind == "endif":
        del shown[-1:]
    elif kind == "ifeval":
        report.warn("What `ifeval` brings in is left out. Ingest the built pages to have it.")
        shown.append(False)
    elif not content:
        shown.append(_holds(kind, names, attributes))
    elif _holds(kind, names, attributes):
        return content
    return ""


def _holds(kind: str, names: str, attributes: dict[str, str]) -> bool:
    is_set = (all if "+" in names else any)(name in attributes for name in re.split("[,+]", names))
    return is_set == (kind == "ifdef")


def _filled(text: str, attributes: dict[str, str]) -> str:
    def value(name: re.Match[str]) -> str:
        return attributes.get(name[1], _BUILT_IN.get(name[1], name[0]))[:2000]

    return re.sub(r"(?<!\\)\{([\w-]+)\}", value, text)


def _inline(line: str, report: Report) -> str:
    pieces = re.split(r"(`[^`]+`)", line)
    pieces[::2] = (_prose(piece, report) for piece in pieces[::2])
    return "".join(pieces)


def _prose(text: str, report: Report) -> str:
    text, struck = re.subn(r"\[\.?(?:line-through|strike|del)\](##?|\*|_).{1,2000}?\1", "", text)
    if struck:
        report.warn(STRUCK_OUT)
    for pattern, replacement in (
        (r"\s*footnote:[\w-]*\[([^\]]+)\]", r" (\1)"),
        (r"(?:kbd|btn):\[([^\]]+)\]", r"\1"),
        (r"menu:([^\[\n]{1,60})\[([^\]]+)\]", r"\1 > \2"),
        (r"icon:(?:check|check-circle)\[[^\]]*\]", "✓"),
        (r"icon:(?:times|xmark|close|ban)\[[^\]]*\]", "✗"),
        (r"icon:[\w-]+\[[^\]]*\]|\[\[[\w:.-]+\]\]", ""),
        (r"xref:([^\s\[]+)\[\]", r"link:\1[\1]"),
        (r"xref:(?=[^\s\[]+\[)|(?<![\w:/])(?=(?:https?://|mailto:)[^\s\[]{1,2000}\[)", "link:"),
        (r"(link:[^\s\[]+\[[^\]]*?)(?:\^|, ?window=\S+)\]", r"\1]"),
    ):
        text = re.sub(pattern, replacement, text)

    def spelled(mark: re.Match[str]) -> str:
        return raised(mark[1], text[max(0, mark.start() - 40) : mark.start()]).replace("^", _CARET)

    return re.sub(r"(?<!\[)\^([^\s^\]]+)\^", spelled, text)


def _one_row_a_line(table: re.Match[str]) -> str:
    """Cells may each have a line or several, and the parser takes each line for a row."""
    settings, body = table[1] or "", table[2].strip()
    _, *pieces = _CELL.split(body)
    cells = [pieces[start : start + 4] for start in range(0, len(pieces), 4)]
    on_first_line = cells[: len(_CELL.findall(body.partition("\n")[0]))]
    width = _stated_width(settings) or sum(int(cell[0] or 1) for cell in on_first_line) or 1
    grid: dict[int, str] = {}
    position = 0
    for across, down, kind, text in cells:
        while position in grid:
            position += 1
        for y in range(min(int(down or 1), len(cells))):
            for x in range(min(int(across or 1), width)):
                grid[position + y * width + x] = (
                    " ".join(text.split()) if kind == "*" or not x else ""
                )
    starts = range(0, max(grid, default=-1) + 1, width)
    rows = (" ".join(f"| {grid.get(start + x, '')}" for x in range(width)) for start in starts)
    return "\n".join(("|===", *rows, "|==="))


def _stated_width(settings: str) -> int:
    if not (stated := re.search(r'cols=(?:"([^"]*)"|([^,\]]*))', settings)):
        return 0
    columns = re.split("[,;]", stated[1] or stated[2] or "")
    if len(columns) == 1 and columns[0].isdecimal():
        return min(int(columns[0]), 100)
    return sum(int(many[1]) if (many := re.match(r" *(\d\d?)\*", c)) else 1 for c in columns)

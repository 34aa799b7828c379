"""Site generators' additions to Markdown, rewritten so that their content is read as prose."""

import re

_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d+[.)]|>) +)*(`{3,}|~{3,})(.*)")
# MkDocs indents the body of a note or a tab, which CommonMark would take for code.
_INDENTED_BOX = re.compile(r'( *)(?:!!!|\?\?\?\+?|===) +(?:([\w-]+)[\w -]*)?(?:"(.*)")? *')
_COLON_BOX = re.compile(r"( *):{3,} *\{?(\w*)\}?[ \[]*(.*?)\]? *")
_ALERT = re.compile(r"^( *> *)\[!(\w+)\]")
_TEMPLATE_LINE = re.compile(r"\s*(?:\{%[^%]*%\}|\{\{[<%][^{}]*[>%]\}\}|\{:[^{}]*\})\s*")
_MDX_STATEMENT = re.compile(r"import .*['\"];?\s*|export (?:const|default) .*|\s*\{/\*.*\*/\}\s*")
_COMPONENT = re.compile(r"</?([A-Z][a-z]\w*)\b([^<>]*)>")
_CAPTION = re.compile(r"\b(?:title|label)=[\"']([^\"']+)")


def to_commonmark(source: str, *, is_mdx: bool) -> str:
    components = set(re.findall(r"</([A-Z][a-z]\w*)>", source))
    lines, fence = [], ""
    boxes: list[int] = []  # the indent of each open MkDocs box

    def without_component(tag: re.Match[str]) -> str:
        in_code = tag.string.count("`", 0, tag.start()) % 2
        if in_code or not (tag[1] in components or (is_mdx and tag[2].endswith("/"))):
            return tag[0]
        return f"{caption[1]}: " if (caption := _CAPTION.search(tag[2])) else ""

    for line in source.split("\n"):
        indent = len(line) - len(line.lstrip(" "))
        while boxes and not fence and line.strip() and indent <= boxes[-1]:
            boxes.pop()
        line = line[min(indent, 4 * len(boxes)) :]
        marks = _FENCE.fullmatch(line)
        if fence:
            if marks and marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        elif marks and "`" not in marks[2]:
            fence = marks[1]
        elif box := _INDENTED_BOX.fullmatch(line) or _COLON_BOX.fullmatch(line):
            if box.re is _INDENTED_BOX:
                boxes.append(indent)
            label = box[3] or (box[2] or "").capitalize()
            line = f"\n{box[1]}{label}{':' if label[-1:].isalnum() else ''}"
        elif _TEMPLATE_LINE.fullmatch(line) or (is_mdx and _MDX_STATEMENT.fullmatch(line)):
            line = f"\n{caption[1]}:" if (caption := _CAPTION.search(line)) else ""
        else:
            line = _ALERT.sub(lambda alert: f"{alert[1]}{alert[2].capitalize()}:", line)
            if (is_mdx or components) and indent < 4 + 20 * is_mdx:
                line = _COMPONENT.sub(without_component, line)
        lines.append(line)
    return "\n".join(lines)

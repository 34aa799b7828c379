"""The first pass over a file: code is set aside as it is written, and comments and imports go.

One pass does both, because a comment can hold backticks and code can show a comment.
"""

import html
import re
import textwrap
from collections.abc import Callable, Iterator

from caselore.ingest.readers.leftovers import COMMENT_LEFT_OUT
from caselore.ingest.readers.sites.javascript import statement_end, value_of
from caselore.ingest.readers.sites.page import Page, Scope
from caselore.ingest.readers.sites.snippets import LINE_MARK, fill_snippets

_NAME = r"[\w$]+"
_COMMENTS = (  # how each starts, and how it ends
    (r"<!--(?!\s*@include:)", r"-->"),
    (r"\{\s*/\*", r"\*/\s*\}"),
    (r"\{\{-?\s*/\*", r"\*/\s*-?\}\}"),
    (r"\{%-?\s*#", r"%\}"),
    (r"\{#(?![\w:.-]+(?:[ \t][^{}#\n]{0,200})?\})", r"#\}"),
    (r"\{>>", r"<<\}"),
    (r"(?<![\w%])%%(?!%)", r"%%"),
    (r"\{::comment\}", r"\{:/(?:comment)?\}"),
    (r"\{\{[<%]\s*comment\s*[>%]\}\}", r"\{\{[<%]\s*/\s*comment\s*[>%]\}\}"),
)
_LIQUID_COMMENT = re.compile(r"\{%-?\s*(end|/)?comment\b[^%{}]{0,200}%\}")
_WHOLE_COMMENT = re.compile(
    r"\{%-?\s*comment\s*-?%\}(?:(?!\{%-?\s*comment).)*?\{%-?\s*endcomment\s*-?%\}\n?", re.DOTALL
)
_RAW = re.compile(r"\{%-?\s*(?:end)?(?:raw|verbatim)\s*-?%\}")
_RAW_LINE = re.compile(rf"^[ \t]*{_RAW.pattern}[ \t]*(?:\n|\Z)|{_RAW.pattern}", re.MULTILINE)
_ESCAPED_SHORTCODE = re.compile(r"(\{\{[<%])/\*([^\n]{0,500}?)\*/([>%]\}\})")
_ATTRIBUTES = r"""(?:\s(?:[^<>"{}]|"[^"\n]{0,500}"|\{[^{}]{0,500}\}){0,500}+)?(?<!/)>"""
_NEXT = re.compile(
    r"(?:^|(?=[\\{`<%]))(?:"  # this first test spares most characters the rest
    + "|".join(
        (
            r"(?P<fence>^(?P<prefix>(?:[ \t>]|[-*+:] |\d{1,9}[.)] ){0,80}+)"
            r"(?P<ticks>`{3,}+(?=[^`\n]*$)|~{3,}+(?![^\n]*~~))(?P<info>[^\n]*))",
            r"(?P<indented>^(?: {4}| {0,3}\t))",
            r"(?P<import>^import\s+(?:(?P<names>[\w$\s,*]{0,200}?(?:\{[^{}]{0,2000}\})?)"
            r"""\s*from\s*)?["'](?P<module>[^"'\n]+)["'][ \t]*;?"""
            r"""(?:[ \t]*//.*)?[ \t]*(?=$|import\b))""",
            rf"(?P<export>^export\s+(?:(?:const|let|var)\s+(?P<constant>{_NAME})\s*(?::[^=\n]+)?=|"
            rf"(?:default\s+)?(?:async\s+)?function\b\s*{_NAME}?\s*\(|(?:const\s+)?[{{*]|"
            r"default\s+(?:[({]|[A-Z]\w*;?$)))",
            r"(?P<aside>^ {0,3}\[(?://|comment|_\w*)\]:[ \t]*(?:#|<>).*)",
            r'(?P<expression><code class="expression">(?P<variable>[\w.]+)</code>)',
            r"(?P<escape>\\[\\`<{])",
            r"(?P<template_string>\{`(?:[^`\\]|\\[\s\S])*+`\})",
            r"(?P<role>(?<![\w}$])\{[a-z:-]{2,20}\}(?=`[^`\s]))",
            r"(?P<span>`+)",
            r"(?P<placeholder>%%[\w.-]{1,60}+%%)",
            r"(?P<remark>^(?<!\d\n)[ >]{0,40}+(?:%(?![%}])|//(?= |$)|;;(?= ))"
            r"(?![^\n]*(?: \| |;;)).*)",
            rf"(?P<liquid_comment>{_LIQUID_COMMENT.pattern})",
            *(f"(?P<comment{n}>{start})" for n, (start, _) in enumerate(_COMMENTS)),
            r"(?P<raw>\{%-?\s*(?:raw|verbatim)\s*-?%\}"
            r"|^(?P<raw_box>:::+) *v-pre\b|<(?P<raw_tag>span|div|p) v-pre>)",
            rf"(?P<shown_shortcode>{_ESCAPED_SHORTCODE.pattern})",
            r"(?P<liquid_code>\{%-?\s*(?P<liquid_name>highlight|codeblock)\b[^%{}]{0,300}%\})",
            r"(?P<hugo_code>\{\{[<%]\s*(?P<hugo_name>highlight|code|mermaid)\b[^{}]{0,300}\}\})",
            rf"(?P<element><(?P<tag>pre|script|style|svg|math|head|Head|CodeBlock){_ATTRIBUTES})",
        )
    )
    + ")",
    re.MULTILINE,
)
_QUERIES = ("dataview", "dataviewjs")  # Obsidian shows their results
_CONSTANT = re.compile(rf"^const ({_NAME}) = (.*?);?$", re.MULTILINE)
_TAG_START = re.compile(r"\{%(?!-?\s*raw)|\{\{[<%](?!/\*)")
_LIST_ITEM = re.compile(r"[ \t>]*(?:(?:[-*+:]|\d{1,9}[.)]) {1,4})+")
_OPENS_A_BOX = re.compile(
    r"!!!|\?\?\?|===[+!]* |:::+ *\w|/// *\w|\[\^|<(?!/)|\{[{%][<%-]? *+(?!/|end)"
)


def set_code_aside(text: str, page: Page, scope: Scope, *, indents_are_code: bool = True) -> str:
    """The text with marks for its code, and without comments. Imports are noted in `scope`."""
    return _Scanner(text, page, scope, indents_are_code).run()


class _Scanner:
    def __init__(self, text: str, page: Page, scope: Scope, indents_are_code: bool) -> None:
        self._text, self._page, self._scope = text, page, scope
        may_indent = indents_are_code and ("    " in text or "\t" in text)
        self._indented_code = dict(_indented_code(text)) if may_indent else {}
        self._searches: dict[str, tuple[int, re.Match[str] | None]] = {}
        self._paragraph_end = 0
        self._wrappers: dict[int, str] = {}  # where a fence around prose ends: what stands there

    def run(self) -> str:
        pieces, position = [], 0
        while match := _NEXT.search(self._text, position):
            kind = match.lastgroup or ""
            handle: Callable[[re.Match[str]], tuple[str, int] | None]
            handle = self._comment if kind.startswith("comment") else getattr(self, f"_{kind}")
            replacement, end = handle(match) or (match[0], match.end())
            pieces += [self._text[position : match.start()], replacement]
            position = end
        return "".join([*pieces, self._text[position:]])

    def _find(self, ending: str, start: int, stop: int | None = None) -> re.Match[str] | None:
        """The next ending. The last search is reused, or unclosed tags would take square time."""
        stop = len(self._text) if stop is None else stop
        searched_to, found = self._searches.get(ending, (-1, None))
        if (found.start() < start) if found else (searched_to < stop):
            found = re.compile(ending).search(self._text, start, stop)
            self._searches[ending] = stop, found
        return found

    def _fence(self, match: re.Match[str]) -> tuple[str, int] | None:
        if match.start() in self._wrappers:
            return self._wrappers[match.start()], match.end()
        prefix, ticks, info = match["prefix"], match["ticks"], match["info"].strip()
        if match.start() in self._indented_code and not prefix.strip():
            return self._indented(match)
        margin = re.compile(rf"(?:[ \t]*>){{{prefix.count('>')}}} ?" if ">" in prefix else "")
        depth = len(prefix.rpartition("> ")[2].lstrip(">").expandtabs(4))
        closing = re.compile(rf"[ \t]*{ticks}{ticks[0]}*[ \t]*")
        indentation = re.compile(
            rf"^(?:\t{{1,{(depth + 3) // 4}}}| {{1,{depth}}})" if depth else "^"
        )
        lines, end, last_line = [], match.end(), match.end()
        for line in re.compile(r"\n(.*)").finditer(self._text, match.end()):
            if not (quoted := margin.match(line[1])):
                break
            content, end, last_line = line[1][quoted.end() :], line.end(), line.start(1)
            if closing.fullmatch(content) and _indent(content) < depth + 4:
                break
            lines.append(indentation.sub("", content))
        else:
            self._page.lose("A code block is never closed, so the rest is read as code. Close it.")
        if info == "mdx-code-block":  # Docusaurus runs these, rather than showing them
            self._wrappers[last_line] = ""
            self._scope.is_mdx = True
            return "", match.end()
        if myst := re.match(r"\{(note|tip|hint|warning|caution|danger|important)\}", info):
            self._wrappers[last_line] = f"{prefix}:::"
            return f"{prefix}:::{myst[1]}", match.end()
        if info in _QUERIES or (self._page.is_wiki and info in ("query", "base", "tasks")):
            self._page.lose_computed(info)
            return prefix, end
        code = LINE_MARK.sub("", "\n".join(lines))
        if self._page.site.generator == "jekyll" and "endraw" not in code:
            code = _WHOLE_COMMENT.sub("", code)  # Jekyll hides it from readers even here
        code = fill_snippets(_as_shown(code), self._page, self._scope, in_code=True)
        title = re.search(r"""\b(?:title|filename)=["']([^"']+)|\[([^\]]+)\]$""", info)
        label = f"<p>{html.escape(title[1] or title[2])}:</p>" if title else ""
        return prefix + self._page.block(f"{label}<pre>{html.escape(code)}</pre>"), end

    def _indented(self, match: re.Match[str]) -> tuple[str, int] | None:
        if match.start() not in self._indented_code or self._scope.is_mdx:
            return None
        margin, end = self._indented_code[match.start()]
        code = textwrap.dedent(self._text[match.start() : end])
        # A comment is one however it is indented, and so is a tag where the generator runs tags.
        runs_tags = self._page.site.generator in ("jekyll", "hugo") and _TAG_START.match(code)
        if runs_tags or re.match(r"\{%-?\s*comment|\{\s*/\*", code):
            return match[0][:4], match.start() + len(match[0][:4])
        return " " * margin + self._page.code(_as_shown(code)), end

    def _import(self, match: re.Match[str]) -> tuple[str, int]:
        for name in re.findall(_NAME, match["names"] or ""):
            self._scope.imports[name] = match["module"]
        self._scope.is_mdx = True
        return "", match.end()

    def _export(self, match: re.Match[str]) -> tuple[str, int]:
        end = statement_end(self._text, match.start())
        if match["constant"]:
            variables = self._scope.variables
            variables[match["constant"]] = value_of(self._text[match.end() : end], variables)
        self._scope.is_mdx = True
        return "", end

    def _aside(self, match: re.Match[str]) -> tuple[str, int]:
        return "", match.end()

    def _placeholder(self, match: re.Match[str]) -> tuple[str, int] | None:
        return ("", match.end()) if self._page.is_wiki else None

    def _remark(self, match: re.Match[str]) -> tuple[str, int] | None:
        """A line that is a comment in MyST, AsciiDoc and others."""
        if re.match(r"[ >]*%\S", match[0]):
            return None  # such as %APPDATA%
        self._page.lose(COMMENT_LEFT_OUT)
        return self._dropped(match.start(), match.end())

    def _expression(self, match: re.Match[str]) -> tuple[str, int]:
        return f"{{{{ {match['variable']} }}}}", match.end()  # a variable, as GitBook writes it

    def _role(self, match: re.Match[str]) -> tuple[str, int]:
        return "", match.end()  # MyST's {file}`setup.py`

    def _escape(self, match: re.Match[str]) -> tuple[str, int] | None:
        if match[0] == "\\{" and re.match(r"#[\w-]+\\?\}", self._text[match.end() :][:100]):
            return "{", match.end()  # a heading's id, as MDX wants it written
        if match[0] == "\\\\" and self._text[match.end() : match.end() + 1] == "\n":
            return "\\", match.end()  # kramdown's line break, as CommonMark writes it
        return self._page.literal(match[0][1]), match.end()

    def _template_string(self, match: re.Match[str]) -> tuple[str, int] | None:
        is_attribute = self._text[match.start() - 1 : match.start()] == "="
        if not (self._scope.is_mdx or is_attribute):
            return "{", match.start() + 1
        text = self._page.literal(value_of(match[0][1:-1], self._scope.variables) or "")
        return f'"{text}"' if is_attribute else text, match.end()

    def _span(self, match: re.Match[str]) -> tuple[str, int] | None:
        text = self._text
        if self._paragraph_end <= match.start():
            ending = self._find(r"\n[ \t>]*(?:\n|```|[-*+] |\d+\. |#+ |\|)", match.end())
            self._paragraph_end = ending.start() if ending else len(text)
        close = self._find(f"(?<!`){match[0]}(?!`)", match.end(), self._paragraph_end)
        if not close:
            return None
        code = re.sub(r"\n[ \t>]*", " ", text[match.end() : close.start()])
        if (
            "\\|" in code
            and "|" in text[max(0, match.start() - 500) : match.start()].split("\n")[-1]
        ):
            code = code.replace("\\|", "|")  # in a table
        if self._page.is_wiki and re.match(r"\$?= ?\w+[.(]", code):  # a query of Dataview's
            self._page.lose_computed(code)
            return self._page.literal("[…]"), close.end()
        code = re.sub(r"^#!\w+ ", "", code)  # MkDocs names the language so
        if code.strip() and code[0] == code[-1] == " ":
            code = code[1:-1]
        return self._sample(code), close.end()

    def _comment(self, match: re.Match[str]) -> tuple[str, int] | None:
        ending = _COMMENTS[int((match.lastgroup or "").removeprefix("comment"))][1]
        if close := self._find(ending, match.end()):
            if ending == "%%" and not self._page.is_wiki:
                self._page.lose(COMMENT_LEFT_OUT)
            return self._dropped(match.start(), close.end())
        # Within a sentence, an opening that is never closed is being talked about.
        starts_line = self._text[match.start() - 1 : match.start()] in ("", "\n")
        is_comment = (starts_line and match[0] != "{#") or (match[0] == "%%" and self._page.is_wiki)
        return self._unclosed(match) if is_comment else None

    def _liquid_comment(self, match: re.Match[str]) -> tuple[str, int]:
        depth = 0
        for tag in _LIQUID_COMMENT.finditer(self._text, match.start()):
            depth += -1 if tag[1] else 1
            if depth <= 0:
                return self._dropped(match.start(), tag.end())
        return self._unclosed(match)

    def _dropped(self, start: int, end: int) -> tuple[str, int]:
        """A comment on lines of its own takes its line break, so that a table or list goes on."""
        starts_line = not start or self._text[start - 1] == "\n"
        return "", end + 1 if starts_line and self._text.startswith("\n", end) else end

    def _unclosed(self, match: re.Match[str]) -> tuple[str, int]:
        self._page.lose(
            "A comment is never closed, so the rest of the page is left out. Close the comment."
        )
        return "", len(self._text)

    def _raw(self, match: re.Match[str]) -> tuple[str, int]:
        ending = f"\n{match['raw_box']}" if match["raw_box"] else f"</{match['raw_tag']}>"
        is_liquid = match[0].startswith("{")
        close = self._find(
            r"\{%-?\s*end(?:raw|verbatim)\s*-?%\}" if is_liquid else ending, match.end()
        )
        if not close:
            return "", match.end()
        # It is still Markdown, with code of its own. Only its braces must not be taken for tags.
        inner = self._text[match.end() : close.start()]
        shielded = re.sub(r"\{(?=[{%#])", "\ufdd7", _RAW.sub("", inner))
        inner = set_code_aside(shielded, self._page, self._scope)
        inner = re.sub(r"\ufdd7[%#].{0,300}?[%#]\}", lambda tag: self._sample(tag[0]), inner)
        return inner.replace("\ufdd7", self._page.literal("{")), close.end()

    def _shown_shortcode(self, match: re.Match[str]) -> tuple[str, int]:
        return self._sample(match[0]), match.end()

    def _sample(self, code: str) -> str:
        return self._page.inline(f"<code>{html.escape(_as_shown(code))}</code>")

    def _liquid_code(self, match: re.Match[str]) -> tuple[str, int] | None:
        return self._code_until(match, rf"\{{%-?\s*end{match['liquid_name']}\s*-?%\}}")

    def _hugo_code(self, match: re.Match[str]) -> tuple[str, int] | None:
        return self._code_until(match, rf"\{{\{{[<%]\s*/\s*{match['hugo_name']}\s*[>%]\}}\}}")

    def _code_until(self, match: re.Match[str], ending: str) -> tuple[str, int] | None:
        if not (close := self._find(ending, match.end())):
            return None
        code = _as_shown(textwrap.dedent(self._text[match.end() : close.start()]))
        if code.lstrip().startswith("```"):
            return None
        return self._page.code(code) if "\n" in code else self._sample(code), close.end()

    def _element(self, match: re.Match[str]) -> tuple[str, int] | None:
        name = match["tag"]
        close = self._find(f"</{name}\\s*>", match.end())
        if not close:
            return None
        # "Put it in your <head>" is prose, even if a later example closes such a tag.
        interruption = self._find(r"\n\n|`", match.end())
        before = self._text[max(0, match.start() - 80) : match.start()].rpartition("\n")[2].strip()
        is_interrupted = interruption and interruption.start() < close.start()
        if is_interrupted and name not in ("CodeBlock", "pre") and before[-1:] not in ("", ">"):
            return None
        inner = self._text[match.end() : close.start()]
        if name == "CodeBlock":
            return self._code_component(inner), close.end()
        if name.lower() == "head" and re.search(r"robots[^<>]{0,100}noindex", inner):
            self._page.is_unlisted = True
        if name == "script" and " setup" in match[0]:  # Vue's
            for constant, value in _CONSTANT.findall(inner):
                self._scope.variables[constant] = value_of(value, self._scope.variables)
        if name.lower() in ("head", "script", "style"):
            return "", close.end()
        markup = _as_shown(self._text[match.start() : close.end()])
        return (self._page.block if name == "pre" else self._page.inline)(markup), close.end()

    def _code_component(self, inner: str) -> str:
        written = textwrap.dedent(inner).strip()
        if not (written.startswith("{") and written.endswith("}")):
            return self._page.code(written)
        if module := self._scope.imports.get(written[1:-1].strip(), "").partition("raw-loader!")[2]:
            with self._page.including(module, self._scope) as found:
                return self._page.code(found.text) if found else ""
        code = value_of(inner.strip()[1:-1], self._scope.variables)
        if isinstance(code, str):
            return self._page.code(code)
        self._page.lose_computed("<CodeBlock>")
        return ""


def _as_shown(code: str) -> str:
    """Code without the escapes that only keep a template engine from running it."""
    if "endraw" in code and len(_RAW.findall(code)) > 1:
        code = _RAW_LINE.sub("", code)
    return _ESCAPED_SHORTCODE.sub(r"\1\2\3", code).replace("\ufdd7", "{")


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _indented_code(text: str) -> Iterator[tuple[int, tuple[int, int]]]:
    """Where each block of indented code starts, with the margin of the text around it and its end.

    Inside a component or a box, an indent is only layout. The parser cannot know that, so it is
    told to take no indent for code, and the code is found here.
    """
    parents: list[tuple[int, int | None]] = [(-1, 0)]  # indent, and the margin of what it holds
    start, margin, end, after_blank, fence = None, 0, 0, True, ""
    for line in re.finditer(r"^.*", text, re.MULTILINE):
        content = line[0].strip()
        if not content:
            after_blank = True
            continue
        indent = _indent(line[0])
        if fence:
            fence = "" if content.startswith(fence) and not content.strip(fence[0]) else fence
            after_blank = not fence
            continue
        if start is not None:
            if indent >= margin + 4:
                end = line.end()
                continue
            yield start, (margin, end)
            start = None
        previous = parents[-1][1]
        while parents[-1][0] >= indent:
            parents.pop()
        around = parents[-1][1]
        is_nested_fence = len(parents) > 1 and content.startswith(("```", "~~~"))
        if after_blank and around is not None and indent >= around + 4 and not is_nested_fence:
            start, margin, end = line.start(), around, line.end()
            continue
        item = _LIST_ITEM.match(line[0].expandtabs(4))
        if opening := re.match(
            r"`{3,}(?=[^`]*$)|~{3,}", line[0][item.end() :] if item else content
        ):
            fence = opening[0]
        inside: int | None = item.end() if item else indent
        if not item and (
            _OPENS_A_BOX.match(content) or (content[-1] == ">" and "<" not in content)
        ):
            inside = None
        elif not item and not after_blank and previous and not content.startswith("#"):
            inside = max(indent, previous)  # a list item's text, carried on without its indent
        parents.append((indent, inside))
        after_blank = content.startswith("#")
    if start is not None:
        yield start, (margin, end)

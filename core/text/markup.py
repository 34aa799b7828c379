"""Noticing a site generator's syntax, and editors' comments, that are left in prose.

It goes by shape and not by dialect, so that it also notices syntax that no reader knows. Text in
backticks is a sample, and a placeholder such as {{first_name}} is there for the reader to see.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from caselore.core.documents import Block

_SHOWN = (
    r"``(?:[^`]|`(?!`)){1,5000}+``+|`[^`\n]{1,5000}+`",
    r"%%[\w.-]{1,60}+%%|<<\s?[\w ./-]{1,30}+>>|%\{[\w.]{1,60}+\}|\[\[:\w{1,10}+:\]\]",
)

_COMMENT_START = (
    r"<!---?|<#--|<%#|<%--|\{\{!|\{\{--|\{>>|(?<![\w%])%%(?!%)"
    r"|(?<!\S)(?:[/({@#]\*|[{<]#)(?=\s)"
)
# Any other mark is closed by its mirror image.
_ENDINGS = {"<!--": "-->", "<!---": "-->", "<#--": "-->", "<%#": "%>", "{{!": "}}"}
_MIRRORED = str.maketrans("[{<(>⟦⟪⦃", "]}>)<⟧⟫⦄")

_STAFF = r"(?i:comments?|todo|fixme|internal|private|staff|hidden|draft|editors?|editorial)"
_STAFF_BLOCK = (
    rf"(?P<bracket>[\[{{<])(?P<name>{_STAFF})(?: [^\n\[\]{{}}<>]{{0,200}}+)?[\]}}>]"
    rf"|^(?P<fence>[@%;§~^=+!?|&:/$]{{2,6}}+) ?{_STAFF}\b"
)
_TO_DO = r"(?:TODO|FIXME|XXX(?=:))"
_TO_STAFF = (
    r"(?i:todo(?=:)|internal (?:note|comment)|(?:editor|writer|reviewer)(?:['’]s|ial)? "
    r"(?:note|comment)|note (?:to|for) (?:self|(?:the )?(?:editor|writer|reviewer|translator)s?)"
    r"|(?:do not|don['’]t) publish)"
)
_REMARKS = (
    rf"\[(?:{_TO_DO}\b|{_TO_STAFF}(?=:)|(?i:editors?|ed\.|reviewers?):)[^\[\]]{{0,2000}}+\]",
    rf"\((?:{_TO_DO}|{_TO_STAFF})(?=[:(])(?:[^()]|\([^()]{{0,200}}+\)){{0,2000}}+\)",
    rf"(?:(?<!\S){_TO_DO}|(?:^|(?<=[.!?-] )){_TO_STAFF})(?:\([\w@ .-]{{1,40}}\))?:.*",
    r"(?:^|(?<=[.!?] ))(?://|;;) (?=[^\W\d]{1,30}+[ :])(?!.{0,200}(?:;;|//)).*",
)

_WORD = r"(?:[^\W\d]|…)"
_PAIR_START = (
    r"(?<![^\s(\"'])(?:(?P<twice>[@%;§¤^])(?P=twice){1,3}+(?!(?P=twice)| ?\d)"
    rf"|(?P<tight>[=+!?|&:/$~])(?P=tight)(?={_WORD})|(?:\(\(\(?|<<<?)(?= ?{_WORD}))"
    rf"|\[\[\[?(?= ?\w|[#^!…])|\{{\{{\{{|[⟦⟪⦃]"
    rf"|[\[{{<(][%@#!?$~^=:;|&§]{{1,2}}+(?= ?{_WORD})|[\[{{(][*/+-](?= {_WORD}|…)"
)
_SYNTAX = (
    r"\{%.{0,300}?%\}|<%.{0,300}?%>",
    r"\{\{ ?(?:[<%#/>]|[$.][A-Za-z]|[\w.]{1,60}+(?:\(|[:|]\w++ | \w++=)).{0,300}?\}\}",
    r"(?<![^\s(])(?:(?:[@\\§%!]|::?)[a-z][\w-]{1,30}+|[@%§])"
    r"(?:\[[^\[\]\n]{1,500}+\]|\{[^{}\n]{1,500}+\})",
    r"(?<![^\s(])[@§][a-z][\w-]{1,30}+\([^()\n]{1,500}+\)",
    r"(?<!\S)(?:[a-z]{2,20}+::|xref:|link:)[^\s\[:]{1,200}+\[[^\]\n]{0,200}+\]",
    r"(?<!\w)(?::[a-z:-]{2,30}:|\{[a-z:-]{2,30}\})`[^`\n]{1,300}+`",
    r"\[/[a-z][\w-]{0,30}+\](?!\()|(?<!/)\{/[a-z][\w-]{0,30}+\}|(?<!\S)\[![A-Za-z]{2,30}+\]",
    r"""[\[{][a-z][\w:-]{1,30}+ [a-z][\w-]{0,30}+=["'“][^\n\[\]{}]{0,300}+[\]}]""",
    r"(?<![$\w])\{:? ?[.#][a-z][\w-]{1,60}+(?: [^{}\n]{0,200}+)?\}",
    r"<(?P<tag>[a-z]{3,20}+)>[A-Z][a-z]*+(?: [^\s<>]{1,40}+){3,200}+</(?P=tag)>",
    r"^ {0,20}+(?:\.\. [\w:-]{1,40}::|:{2,6}+ ?[a-z{][\w{}-]{0,30}+(?![^\s])|:{3,9}$|@end[a-z]"
    r"|(?:!!!|\?\?\?) [a-z]|#\+[A-Za-z_]{3}|-{1,9}8<-|\([\w:.-]{1,100}+\)=$).*",
)
_NEXT = re.compile(
    r"(?:^|(?=[^\w\s])|(?<=[.!?-] )|(?<= )(?=[TFX]|[a-z]{2,20}+:))(?:"  # a quick first test
    rf"(?P<shown>{'|'.join(_SHOWN)})|(?P<remark>{'|'.join(_REMARKS)})|{_STAFF_BLOCK}"
    rf"|(?P<comment>{_COMMENT_START})|(?P<syntax>{'|'.join(_SYNTAX)})|(?P<pair>{_PAIR_START}))",
    re.MULTILINE,
)
_NAMED_FOR_STAFF = re.compile(rf"\W*+{_STAFF}(?:[:(\[{{]| \W)|.*?\b{_TO_DO}")
_SENTENCE = re.compile(r"(?<!\w)(?:[^\W\d]{1,30}+[,:]?\s++){3}[^\W\d]|[\u3040-\u9fff]{8}")
_LONGEST_EXAMPLE = 80


class _Piece(NamedTuple):
    start: int
    end: int
    safe: str  # what may be stored in its place


def stray_syntax(text: str) -> str | None:
    """The first piece of generator syntax or editor's comment in prose, cut short if it is long.

    A block of code is not prose. Put it in backticks, or use `stray_syntax_in`.
    """
    piece = next(_pieces(text), None)
    return text[piece.start : piece.end][:_LONGEST_EXAMPLE].strip() if piece else None


def stray_syntax_in(blocks: Iterable[Block]) -> str | None:
    """The first stray piece in those blocks that are not code."""
    return next(filter(None, (stray_syntax(b.text) for b in blocks if b.kind != "code")), None)


def as_sample(code: str) -> str:
    """Code as it is written within prose: in backticks, if it could be taken for syntax."""
    # An opening mark on its own could find its end in a later sample.
    marks = _NEXT.finditer(f"{code} a")
    if not (stray_syntax(code) or any(m["comment"] or m["pair"] == code for m in marks)):
        return code
    return f"```\n{code}\n```" if "\n" in code else f"`` {code} ``" if "`" in code else f"`{code}`"


def comment_spans(text: str) -> Iterator[tuple[int, int, str]]:
    """The start and end of all that is shaped like an editor's comment, and what replaces it.

    A sentence between unknown marks may be a comment or a warning. Its marks stay, around an
    ellipsis, so that the rest of its passage is not quoted without it.
    """
    return (piece for piece in _pieces(text) if piece.safe != text[piece.start : piece.end])


def _pieces(text: str) -> Iterator[_Piece]:
    places: dict[str, int] = {}

    def find(ending: str, start: int) -> int:
        """The last search is reused, or marks that are never closed would take square time."""
        if places.get(ending, -1) < start:
            found = text.find(ending, start)
            places[ending] = len(text) if found < 0 else found
        return places[ending]

    position = 0
    while match := _NEXT.search(text, position):
        start, position = match.span()
        if match["remark"] or match["syntax"]:
            is_comment = match["remark"] or _NAMED_FOR_STAFF.match(match[0])
            yield _Piece(start, position, "" if is_comment else match[0])
        elif not match["shown"]:
            ending = _ending(match)
            close, paragraph_end = find(ending, position), find("\n\n", position)
            starts_line = text[start - 1 : start] in ("", "\n")
            may_span = starts_line or not match["pair"]
            if close < (len(text) if may_span else paragraph_end):
                inner, position = text[position:close], close + len(ending)
                yield _Piece(start, position, _safe(match[0], inner) if match["pair"] else "")
            elif starts_line and (match["twice"] or match["fence"] or match[0] in ("<!--", "%%")):
                # Within a sentence, an opening that is never closed is being talked about.
                position = paragraph_end
                yield _Piece(start, position, f"{match[0]}…{ending}" if match["pair"] else "")


def _ending(opening: re.Match[str]) -> str:
    if bracket := opening["bracket"]:
        return f"{bracket}/{opening['name']}{bracket.translate(_MIRRORED)}"
    mark = opening["fence"] or opening[0]
    return _ENDINGS.get(mark) or mark[::-1].translate(_MIRRORED)


def _safe(opening: str, inner: str) -> str:
    if _NAMED_FOR_STAFF.match(inner):
        return ""
    is_sentence = opening != "[[" and _SENTENCE.search(inner)  # a page's title can be a sentence
    return opening + ("…" if is_sentence else inner) + opening[::-1].translate(_MIRRORED)

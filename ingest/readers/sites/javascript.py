"""As much JavaScript as MDX and configurations need: where expressions end, and plain values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_TOKEN = re.compile(
    r"""[][(){}]|\n|(?<!\w)'(?:[^'\\\n]|\\.){0,2000}'|"(?:[^"\\\n]|\\.){0,2000}"|`(?:[^`\\]|\\.)*+`"""
    r"|/\*(?:[^*/]|\*(?!/)|/(?!\*))*+\*/|(?<![:\w])//[^\n]*",
    re.DOTALL,
)
_STRING = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|`((?:[^`\\]|\\.)*)`""", re.DOTALL)
_ADDRESS_CALL = re.compile(r"(?:useBaseUrl|require)\((.*)\)(?:\.default)?", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t"}
_PIECE = re.compile(rf"[,:?]|=>|[\w$.-]++|{_TOKEN.pattern}", re.DOTALL)
COMPUTED_VALUE = "\0"  # stands for what only running the script could tell
PATH = re.compile(r"[A-Za-z_$][\w$]*(?:\??\.[\w$]+)*")


class Braces:
    """Finds where a `{` is closed. All that one scan passes is kept, so the time stays linear."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._ends: dict[int, int | None] = {}

    def end(self, start: int) -> int | None:
        """The position after the `}` that closes the `{` at `start`, if there is one."""
        if start not in self._ends:
            opened = []
            for token in _TOKEN.finditer(self._text, start):
                if token[0] == "{":
                    if self._ends.get(token.start(), 0) is None:
                        break
                    opened.append(token.start())
                elif token[0] == "}":
                    self._ends[opened.pop()] = token.end()
                    if not opened:
                        break
            self._ends.update(dict.fromkeys(opened))
        return self._ends[start]


def statement_end(text: str, start: int) -> int:
    """Where an export ends: outside brackets, at a line that ends it or before a blank one."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        at = token.start()
        if token[0] == "\n":
            following = text[at + 1 : at + 2]
            if depth <= 0 and (text[at - 1] == ";" or following not in (" ", "\t", ".", ")")):
                return at
            if following == "\n" and re.match(r"[^\s)\]}]", text[at + 2 : at + 3]):
                return at  # a bracket in JSX text misled the count; the page goes on here
        elif len(token[0]) == 1:
            depth += 1 if token[0] in "([{" else -1
    return len(text)


def value_of(expression: str, variables: Mapping[str, Any]) -> Any:
    """The value of a string, a number, a known name or a list or object of these; else None."""
    expression = expression.strip().removesuffix(";")
    if call := _ADDRESS_CALL.fullmatch(expression):
        expression = call[1].strip()
    if string := _STRING.fullmatch(expression):
        text = re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), string[string.lastindex or 1])
        if string[3] is None:
            return text
        return re.sub(r"\$\{([\w.]+)\}", lambda m: str(look_up(m[1], variables) or m[0]), text)
    if re.fullmatch(r"-?[\d.]+|true|false", expression):
        return expression
    if PATH.fullmatch(expression):
        return look_up(expression.replace("?.", "."), variables)
    if expression[:1] in ("[", "{") and len(expression) < 20_000 and "(" not in _bare(expression):
        import yaml

        try:  # a literal in JavaScript is all but one in YAML
            return yaml.load(expression.replace("\t", " "), yaml.BaseLoader)
        except yaml.YAMLError:
            return None
    return None


def literals_in(script: str) -> list[Any]:
    """The objects and lists that a script spells out, with text for every plain value."""
    pieces = (p for p in _PIECE.findall(script) if not p.startswith(("//", "/*", "\n")))
    return [part for entry in _entries(pieces) for part in entry if not isinstance(part, str)]


def _entries(pieces: Iterator[str]) -> list[list[Any]]:
    """What stands between the commas, up to the bracket that closes them."""
    entries: list[list[Any]] = [[]]
    for piece in pieces:
        if piece in (")", "]", "}"):
            break
        if piece == ",":
            entries.append([])
        elif piece == "(":  # a call such as defineConfig({...}) is taken for what it is given
            entries[-1] += [piece, *(part for entry in _entries(pieces) for part in entry)]
        elif piece == "[":
            entries[-1].append([_plain(entry) for entry in _entries(pieces) if entry])
        elif piece == "{":
            entries[-1].append(_object(_entries(pieces)))
        else:
            entries[-1].append(piece)
    return entries


def _object(entries: list[list[Any]]) -> dict[str, Any]:
    values = {}
    for number, (key, *rest) in enumerate(filter(None, entries)):
        name = key.strip("\"'") if isinstance(key, str) else str(number)
        if rest[:1] == [":"]:
            values[name] = _plain(rest[1:])
        else:  # a method, a shorthand, or a function's body that may hold the configuration
            values[name] = COMPUTED_VALUE
            values |= {f"{name} {n}": part for n, part in enumerate(rest) if isinstance(part, dict)}
    return values


def _plain(parts: list[Any]) -> Any:
    nested = [part for part in parts if not isinstance(part, str)]
    if len(nested) == 1 and not any(part in ("?", "=>", "function") for part in parts):
        return nested[0]
    is_alone = len(parts) == 1 or parts[1:2] == ["as"]
    value = value_of(parts[0], {}) if is_alone and not nested and "${" not in parts[0] else None
    return COMPUTED_VALUE if value is None else value


def value_named(values: Any, name: str, *, beside: str | None = None) -> Any:
    """The outermost value of that name; with `beside`, in the object that has that name too."""
    waiting = [values]
    for holder in waiting:
        if isinstance(holder, dict) and (beside or name) in holder:
            return holder.get(name)
        if isinstance(holder, dict | list):
            waiting += holder.values() if isinstance(holder, dict) else holder
    return value_named(values, name) if beside else None


def _bare(expression: str) -> str:
    return _STRING.sub("", expression)


def look_up(path: str, variables: Mapping[str, Any]) -> Any:
    """The value at a dotted path, or None. A setting can give the whole path as one name."""
    if path in variables:
        return variables[path]
    value: Any = variables
    for name in path.split("."):
        if isinstance(value, Mapping):
            value = value.get(name, value.get(name.lower()))
        elif isinstance(value, list) and value:
            named = {"size": len(value), "length": len(value), "first": value[0], "last": value[-1]}
            is_index = name.isdecimal() and int(name) < len(value)
            value = value[int(name)] if is_index else named.get(name)
        else:
            return None
    return value

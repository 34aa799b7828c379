"""Syntax that no reader knows is reported, and what is shaped like a comment is never stored."""

import time

import pytest

from caselore.core.text.markup import stray_syntax, stray_syntax_in

STRAY = [
    "[[Regions#Where|our regions]]", "{% plan pro %}", "{{< plan >}}", "{{#include a.md}}",
    "{{ $frontmatter.plan }}", "{{Note|Back up first}}", ":ref:`Save <saving>`", "{doc}`pay`",
    "[/note]", "{/for}", '[tabs style="flat"]', "{.wide}", "[!tip]", "xref:pay.adoc[Pay]",
    "include::fees.adoc[]", "@@product@@", "((ref:pay))", "[% plan %]", "<%= plan %>",
    "@button[Save]", "\\menu{File}", "::card{to=pay}", "⟦pay⟧", "<<if plan == 'pro'>>",
    "%% not before May %%", "<!-- ask Legal -->", "/* ask Legal */", "[TODO check the fee]",
    "<callout>Back up your data first.</callout>",
]  # fmt: skip
SHOWN = [
    "Write Hi {{first_name}}, {{ ticket.requester.name }} or {{ name | default: 'there' }}.",
    "Use {name}, <queue-name>, [date], ${HOME}, %APPDATA%, %%title%%, *|FNAME|* or <<First name>>.",
    "Type `[[Page]]`, `{% if %}` or `%%` and then `%%`.",
    "```\n<!-- a sample -->\n{% raw %}\n```",
    "Match /blog/* and /shop/*/cart, in C++ and C++/CLI, if a == b || c == d.",
    "See §§ 312 and §§ 355 (the notice (in writing)). It costs $$ or $$$ :-) File --> Save.",
    "Editor: can change pages. Viewer: cannot. Add an internal note to the ticket.",
    "Mail help@example.com (or @support), at https://example.com//a or \\\\server\\share.",
    "Choose **Save** [1] (*optional*), 100%% sure. (* required)",
]  # fmt: skip


@pytest.mark.parametrize("piece", STRAY)
def test_syntax_is_noticed_by_its_shape(piece):
    assert stray_syntax(f"Open the page, {piece} and go on.") == piece


@pytest.mark.parametrize("text", SHOWN)
def test_samples_placeholders_and_punctuation_are_not_stray(text):
    assert stray_syntax(text) is None


@pytest.mark.parametrize(
    "piece", ["[[a ", "{% ", "@@a ", "<!--", "`", "((a", "@a[", "\n[todo]", "a"]
)
def test_looking_takes_time_in_line_with_size(piece):
    def seconds(size):
        started = time.process_time()
        stray_syntax("x " + piece * (size // len(piece)))
        return time.process_time() - started

    assert seconds(160_000) < 30 * seconds(10_000) + 0.1


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
@pytest.mark.parametrize(
    "comment",
    [
        "%% SECRET %%",
        "%%\nFirst.\n\nSECRET\n\n- too\n%%",
        "/* SECRET */",
        "<#-- First.\n\nSECRET -->",
        "{{!-- SECRET --}}",
        "(* SECRET *)",
        "// ask SECRET",
        ";; ask SECRET",
        "TODO(dana): SECRET. More SECRET.",
        "Note to editors: SECRET",
        "- Internal note: SECRET",
        "[Editor: SECRET]",
        "[comment]First.\n\nSECRET[/comment]",
        "@@@ internal\n\nSECRET\n\n@@@",
        "@todo(SECRET)",
        '{% todo "SECRET" %}',
    ],
)
def test_a_comment_in_any_shape_is_not_stored(read_one, name, comment):
    assert read_one(name, f"Pay by card.\n\n{comment}\n\nIt is quick.").text == (
        "Pay by card.\n\nIt is quick."
    )


def test_a_sentence_between_unknown_marks_leaves_a_gap_that_is_not_quoted(read):
    reading = read(
        "a.md", "Pay. ¤¤ we drop [this plan](https://x.example) in May ¤¤\n\nIt is quick."
    )
    (gap, rest) = reading.documents[0].blocks
    assert (gap.text, gap.links, rest.text) == ("Pay. ¤¤…¤¤", (), "It is quick.")
    assert stray_syntax(gap.text) == "¤¤…¤¤"
    assert ["comment" in w.reason for w in reading.warnings] == [True, False]
    assert not any("May" in warning.reason for warning in reading.warnings)


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("a.md", "Pay on ((ref:plans))."),
        ("a.rst", "Pay on ((ref:plans))."),
        ("a.html", "<p>Pay on ((ref:plans)).</p>"),
    ],
)
def test_syntax_that_is_left_is_reported_with_an_example(read, name, page):
    (warning,) = read(name, page).warnings
    assert "such as '((ref:plans))'" in warning.reason


def test_code_that_a_page_shows_is_kept_and_is_not_stray(read):
    page = (
        "Start with `%%`, or `<!--`.\n\nEnd with `%%`, or `-->`. Run `make`.\n\n"
        "1. Paste:\n\n   ```\n   <!-- a -->\n   [[b]]\n   ```\n\n```\n// c d\n```"
    )
    reading = read("a.md", page)
    blocks = reading.documents[0].blocks
    assert [block.text for block in blocks] == [
        "Start with `%%`, or `<!--`.",
        "End with `%%`, or -->. Run make.",
        "1. Paste:\n  ```\n  <!-- a -->\n  [[b]]\n  ```",
        "// c d",
    ]
    assert (reading.warnings, stray_syntax_in(blocks)) == ((), None)


def test_a_page_that_is_marked_internal_keeps_its_notes_for_reps(read_one):
    page = "---\naudience: internal\n---\nInternal note: ask a lead first."
    assert read_one("a.md", page).text == "Internal note: ask a lead first."

import pytest

from caselore.core.documents import Block
from caselore.core.records import Link
from caselore.ingest.readers.html.blocks import html_blocks

BODY = """
<h1>Billing <a class="headerlink" href="#billing">¶</a></h1>
<details><summary>Can I pause?</summary><p>For <b>ninety</b> days.<br>No more.</p></details>
<div class="faq"><button aria-expanded="false">Paying by cheque</button>
<div hidden>Schools only.</div></div>
<dl><dt>Liner</dt><dd>Waxed backing.</dd></dl>
<figure><img src="a.png" alt="Rear panel"><figcaption>The reset hole.</figcaption></figure>
<ins><p>-5 °C is the limit.</p></ins><div>7</div>
<p>Press <button>Save</button>, then <a href="next.html">go <i>on</i></a><del> twice</del>.</p>
<ol start="4" type="a"><li><p>Open</p><ul><li>gently</li></ul></li><li value="9">Shut</li></ol>
<table><caption>Fees</caption><tr><th>Plan<th>Zone<th>Fee<tr><td rowspan=2>Pro<td>EU<td>3
<tr><td>US<td>4</table><pre>a  &lt;b&gt;\n c</pre><my-note>Custom tags count.</my-note>
"""
TEXTS = [
    "Can I pause?",
    "For ninety days.\nNo more.",
    "Paying by cheque",
    "Schools only.",
    "Liner: Waxed backing.",
    "The reset hole.",
    "-5 °C is the limit.",
    "7",
    "Press Save, then go on.",
    "d. Open\n  - gently\ni. Shut",
    "Fees",
    "Plan | Zone | Fee\nPro | EU | 3\nPro | US | 4",
    "a  <b>\n c",
    "Custom tags count.",
]
MENU = "<ul><li><a href=/>Home</a></li><li><a href=/c>Contact</a></li></ul>"


@pytest.mark.parametrize(
    "page",
    [
        f"<header><nav>{MENU}</nav></header><main>{BODY}</main><footer>© Us</footer>",
        f'<form><div id="sidebar">{MENU}</div>{BODY}<div class="footer">© Us</div></form>',
        f'<div class="page sidebar"><aside>{MENU}</aside>{BODY}</div><script>x("Home")</script>',
        f"<table><tr><td class=menu>{MENU}</td><td>{BODY}</td></tr></table>",
        f"<body></body></html>{BODY}",
    ],
)
def test_content_is_kept_and_furniture_dropped(read_one, page):
    document = read_one(
        "a/b.html", f"<title>Billing | Acme</title>{page}", base_url="https://h.example"
    )
    assert document.title == "Billing"
    assert [block.text for block in document.blocks] == TEXTS
    assert document.url == "https://h.example/a/b.html"
    assert document.blocks[8].links == (Link("go on", "https://h.example/a/next.html"),)


def test_content_that_is_named_like_furniture_is_kept(read_one):
    page = (
        '<p>Choose <span class="menu">Tools</span> first.</p><div class="banner">Shut today.</div>'
        '<div id="navigation"><h2>Navigation</h2><p>Use the arrow keys.</p></div>'
        '<div><header><a href="#q1">Why?</a></header><p>Because it is the quickest way.</p></div>'
    )
    assert read_one("a.html", f"<title>T</title><body>{page}").text.split("\n\n")[:5] == [
        "Choose Tools first.", "Shut today.", "Navigation", "Use the arrow keys.", "Why?",
    ]  # fmt: skip


def test_a_fragment_reads_like_a_page():
    assert [block.text for block in html_blocks(BODY)][1:] == TEXTS
    assert html_blocks(
        '<a href="/x">X</a> <a href="javascript:y()">Y</a>', base_url="https://h.example"
    ) == (Block("paragraph", "X Y", links=(Link("X", "https://h.example/x"),)),)
    assert html_blocks("") == ()


def test_head_gives_charset_address_and_date(read_one):
    page = (
        '<meta charset="koi8-r"><link rel="canonical" href="https://h.example/1">'
        '<meta property="article:modified_time" content="2026-01-05T10:00:00+01:00"><p>Да</p>'
    )
    document = read_one("a.html", page.encode("koi8-r"))
    assert (document.text, document.url) == ("Да", "https://h.example/1")
    assert document.updated_at == "2026-01-05T09:00:00Z"


def test_tags_that_are_never_closed_lose_no_text(read_one):
    page = "".join(f"<div><font>line{n} " for n in range(400))
    assert read_one("a.html", page).text.split() == [f"line{n}" for n in range(400)]


def test_endless_nesting_is_refused_rather_than_cut(refusal):
    assert "nested too deeply" in refusal("a.html", "<div>x" * 5000)


def test_a_page_drawn_by_scripts_fails_with_a_remedy(refusal):
    assert "save it from a browser" in refusal("a.html", "<title>App</title><script>go()</script>")


def cell(markup):
    return f"<table><tr><th>Plan<th>SSO<tr><td>Pro<td>{markup}</table>"


@pytest.mark.parametrize(
    ("markup", "said"),
    [
        ("$49<sup>1</sup> and 25<sup>2</sup><p><sup>2</sup> Net", "$49 [1] and 25 [2]|[2] Net"),
        (
            '25<a href="#n"><sup>3</sup></a>, 8<sup>*</sup>, a day<sup>1, 2</sup>',
            "25 [3], 8*, a day [1, 2]",
        ),
        ('25<a class="footnote-ref" href="#n">3</a> seats', "25 [3] seats"),
        (
            "10<sup>6</sup>, 5 m<sup>2</sup>, 1<sup>st</sup>, H<sub>2</sub>O, 10<sub>2</sub>",
            "10^6, 5 m², 1st, H2O, 10₂",
        ),
        ('$49<span style="vertical-align: super">1</span>', "$49 [1]"),
        ("<sup>7</sup><sub>12</sub> or 1<sup>1</sup>&frasl;<sub>2</sub>", "7/12 or 1 1/2"),
        (
            '<span class="num">7</span><span class="den">12</span> <span class="num">3</span>',
            "7/12 3",
        ),
        (
            "<math><mfrac><mn>7</mn><mrow><mi>n</mi><mo>+</mo><mn>1</mn></mrow></mfrac></math>",
            "7/(n+1)",
        ),
        (
            "In <s>60</s> <strike>50</strike> <b style='text-decoration:line-through'>40</b> 30",
            "In 30",
        ),
        ("<style>.c1{text-decoration:line-through}</style>In <span class=c1>60</span> 30", "In 30"),
        ("<ol><li>Open<li class=line-through>Shake<li>Shut</ol>", "1. Open\n3. Shut"),
        (cell('<i class="fa fa-check"></i>'), "Plan | SSO\nPro | Yes"),
        (cell('<svg><use href="#icon-x-mark"/></svg>'), "Plan | SSO\nPro | No"),
        (cell("<svg><title>Add-on</title></svg>"), "Plan | SSO\nPro | Add-on"),
        (cell('<img src="/img/cross.png" alt="">'), "Plan | SSO\nPro | No"),
        (cell('<img src="close-account.png">'), "Plan | SSO\nPro | [picture]"),
        (cell('<span title="Add-on"><svg></svg></span>'), "Plan | SSO\nPro | Add-on"),
        (cell('<b class="icon-tick"><svg></svg></b>'), "Plan | SSO\nPro | Yes"),
        (cell('<svg aria-label="Not included"></svg><sup>1</sup>'), "Plan | SSO\nPro | ✗ [1]"),
        (cell('<i class="material-icons">check_box_outline_blank</i>'), "Plan | SSO\nPro | No"),
        (cell("").replace("<td></", '<td class="not-included"></'), "Plan | SSO\nPro | No"),
        ('<table><tr><td><img src="a.png" alt="Acme"><td>Ann</table>', "Ann"),
        ("$49<sup>1</sup>/month from 1<sup>st </sup>May", "$49 [1]/month from 1st May"),
        ('$49<a href="#n">1</a> or 5<span class="footnote">2</span>', "$49 [1] or 5 [2]"),
        (
            'See step <a href="#s">3</a>: <span class="frac"><b>7</b><b>12</b></span>',
            "See step 3: 7/12",
        ),
        (cell('<img src="4711.png">'), "Plan | SSO\nPro | [picture]"),
        (cell('<span class="material-icons">close</span>'), "Plan | SSO\nPro | No"),
        (cell('<input type="checkbox" checked disabled>'), "Plan | SSO\nPro | Yes"),
        (cell('<font face="Wingdings">ü</font>'), "Plan | SSO\nPro | ✓"),
        (
            cell('<i class="fa fa-check"></i><span class="sr-only">Included</span>'),
            "Plan | SSO\nPro | ✓ Included",
        ),
        ('<ul><li><i class="bi bi-x"></i> SSO</ul>', "- ✗ SSO"),
        (
            '<div class="admonition danger"><p class="admonition-title">Danger<p>Final.</div>',
            "Warning: Final.",
        ),
        (
            "<ul><li role=tab id=a>Mac<li role=tab id=b>PC</ul>"
            "<div role=tabpanel aria-labelledby=b>Go</div>"
            "<div role=tabpanel aria-labelledby=a hidden>Wait</div>",
            "PC:|Go|Mac:|Wait",
        ),
    ],
)
def test_what_looks_say_is_said_in_text(read_one, markup, said):
    assert "|".join(block.text for block in read_one("a.html", markup).blocks) == said


def macro(name, body="", **parameters):
    given = (f'<ac:parameter ac:name="{k}">{v}</ac:parameter>' for k, v in parameters.items())
    return f'<ac:structured-macro ac:name="{name}">{"".join(given)}{body}</ac:structured-macro>'


def test_confluence_macros_give_their_content_and_not_their_settings():
    def rich(text):
        return f"<ac:rich-text-body><p>{text}</p></ac:rich-text-body>"

    code = "<ac:plain-text-body><![CDATA[if a > b && <c>:\n  go]]></ac:plain-text-body>"
    page = (
        macro("toc", maxLevel=3)
        + macro("code", code, language="sh", title="run.sh")
        + macro(
            "warning",
            rich(f"It is {macro('status', title='FINAL', colour='Red')} now."),
            title="Mind",
        )
        + macro("expand", rich("Inside."), title="More")
        + macro("excerpt", rich("SAVE50"), hidden="true")
        + macro("jiraissues", jqlQuery="project = A")
        + '<p>See <ac:link><ri:page ri:content-title="Keys" ri:space-key="OPS" /></ac:link> by '
        '<time datetime="2027-01-05" />.<ac:placeholder>Type here</ac:placeholder>'
        '<ac:image ac:alt="A dialog"><ri:attachment ri:filename="a.png" /></ac:image></p>'
        "<ac:task-list><ac:task><ac:task-id>7</ac:task-id><ac:task-status>complete</ac:task-status>"
        "<ac:task-body>Rotate</ac:task-body></ac:task></ac:task-list>"
        + cell('<ac:emoticon ac:name="cross" />')
    )
    losses = []
    blocks = html_blocks(
        page,
        warn=losses.append,
        page_address=lambda title, space: f"https://w.example/{space}/{title}",
    )
    assert [block.text for block in blocks] == [
        "run.sh:", "if a > b && <c>:\n  go", "Warning: Mind. It is FINAL now.", "More", "Inside.",
        "See Keys by 2027-01-05.", "- ✓ Rotate", "Plan | SSO\nPro | ✗",
    ]  # fmt: skip
    assert blocks[5].links == (Link("Keys", "https://w.example/OPS/Keys"),)
    assert ["`jiraissues`" in loss for loss in losses] == [True]


def test_a_page_kept_from_search_engines_is_internal(read_one):
    page = '<meta name="robots" content="noindex"><meta name="description" content="Gizmo"><p>Old'
    document = read_one("a.html", page)
    assert (document.audience, document.search_terms, document.text) == ("internal", "Gizmo", "Old")


def test_losses_are_reported_once_for_a_page(read):
    page = "\ufeff<p>Größe <s>a</s> <s>b</s>".encode() + b"\xe9" + cell("<img src=1.png>").encode()
    reasons = [warning.reason for warning in read("a.html", page).warnings]
    assert [reason.split()[0] for reason in reasons] == ["Some", "Struck-out", "Table"]

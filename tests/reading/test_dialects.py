"""Each generator's syntax, and the text that a reader of the built page sees."""

import time

import pytest

from caselore.core.documents import Block
from caselore.core.records import Link
from caselore.ingest.readers.markdown import markdown_blocks

MDX = [
    ("import A, {\n  B as C,\n} from './a';\nimport 'x.css'\n\nText", "Text"),
    ("export const A = ({b}) => (\n  <i style={{c: 1}}>Don't\n\n  {b}</i>\n);\n\nText", "Text"),
    ("export default function A({b}) {\n\n  return <p>{b}</p>;\n}\n\nText", "Text"),
    ("export const fee = '$9';\n\nIt costs {fee}.", "It costs $9."),
    ("export const p = {seats: 5};\n\nUp to {p.seats}{' '}seats.", "Up to 5 seats."),
    ("---\nplan: Pro\n---\nOn {frontMatter.plan}.", "On Pro."),
    ("A {/* staff: `SAVE50`\n\n```\nx\n```\n*/}b<!-- c\n\nd -->.", "A b."),
    ("Text\n\n[//]: # (staff only)\n[comment]: <> (too)", "Text"),
    ("Go\n\n## A {#a}\n\nx\n\n## B \\{#b}\n\ny\n\n## C {/* #c */}\n\nz", "Go|A|x|B|y|C|z"),
    (":::danger[Mind **this**]{.big}\n\nGone.\n\n- All\n\n:::", "Warning: Mind this. Gone.\n- All"),
    ("::::info\nOne.\n:::tip\nTwo.\n:::\nThree.\n::::", "Note: One.|Tip: Two.|Note: Three."),
    (":::caution\nRun:\n```\nrm\n```\nIt is final.\n:::", "Warning: Run:|rm|Warning: It is final."),
    ("1. Go.\n\n   :::warning\n   Final.\n   :::\n\n2. End.", "1. Go.\n  Warning: Final.\n2. End."),
    ('<Admonition type="tip" title="Fast"><p>Use it.</p></Admonition>', "Tip: Fast. Use it."),
    ("<Warning>No **way** back.</Warning>", "Warning: No way back."),
    (
        "<Tabs values={[{label: 'On Mac', value: 'm'}]}>\n    <TabItem value=\"m\">\n"
        "        Do this:\n        1. Open\n        2. Shut\n    </TabItem>\n"
        '    <TabItem value="w" label={<b>Windows</b>}>Wait.</TabItem>\n</Tabs>',
        "On Mac:|Do this:|1. Open\n2. Shut|Windows:|Wait.",
    ),
    ('Go\n\n<Tab title="Mac">\n\n## Set up\n\nWait.\n\n</Tab>', "Go|Set up|Mac:|Wait."),
    (
        '<Steps>\n<Step title="Open">Go.</Step>\n<Step>Shut.</Step>\n</Steps>',
        "1. Open\n  Go.\n2. Shut.",
    ),
    ('Go\n\n<Accordion title="Why?">\nBecause.\n</Accordion>', "Go|Why?|Because."),
    ('<CodeBlock language="js">\n{`a = {b}\n\n  <c>`}\n</CodeBlock>', "a = {b}\n\n  <c>"),
    (
        "```mdx-code-block\nimport A from 'a';\n\n<A>\n```\n\nText\n\n```mdx-code-block\n</A>\n```",
        "Text",
    ),
    ('```js title="a.js"\nimport A from "a"; {/* b */}\n```', 'a.js:|import A from "a"; {/* b */}'),
    ('A <Highlight color="#fff">green</Highlight> <>box</> \\{b\\} \\<c>.', "A green box {b} <c>."),
    ("<head>\n  <title>T</title>\n</head>\n\n<DocCardList />\n\nText", "Text"),
    ("Text\n\n{items.map((item) => <li>{item}</li>)}", "Text"),
    (
        '<PlanNote plans={["pro", "business"]} />',
        "Note: This feature needs the Pro or Business plan.",
    ),
    (
        '<PlanOnly plan="pro">\n\nAudit it.\n\n</PlanOnly>',
        "Note: This feature needs the Pro plan.|Audit it.",
    ),
    ("<EnterpriseOnly />\n\n**id** <Required />", "Note: Enterprise only.|id (required)"),
    ('<Limit seats="5" className="a" />', "Note: Limit, seats: 5."),
    ('Sync <Badge text="Beta" /> is on.', "Sync (Beta) is on."),
    ("Open.\n\n<InternalOnly>\n\n</div>\n\nGive SAVE50.\n\n</InternalOnly>", "Open."),
    ("| A | B |\n|-|-|\n| <CheckIcon /> | <Cross /> |", "A | B\nYes | No"),
]
JEKYLL = [
    (
        "Select the {% icon fa-cog %} icon.\\\\\nGo.\n\n##Next\n\nA",
        "Select the cog icon.\nGo.|Next|A",
    ),
    (
        '<ul>\n  <li><a id="m" role="tab">Mac</a></li>\n</ul>\n'
        '<div role="tabpanel" aria-labelledby="m">\n'
        "{% capture mac %}\n1. Go.\n\n   {% callout success %}Fast.{% endcallout %}\n2. Shut.\n"
        "{% endcapture %}\n{{ mac | markdownify}}\n  </div>",
        "Mac:|1. Go.\n  Tip: Fast.\n2. Shut.",
    ),
    ('{% tab title="Backend/API" %}\n\n    Go *on*.\n{% endtab %}', "Backend/API:|Go on."),
    (
        "A\n\n{% video a/b.mp4 %}\n{% mystery 4711abcd %}\n"
        '{% include staff-note.html content="x" %}',
        "A",
    ),
    ("A{%- comment -%}b{% comment %}c{% endcomment %}d{%- endcomment -%}{% # e %}.", "A."),
    ("A{::comment}b{:/comment}.\n\n    {% comment %}c{% endcomment %}", "A."),
    ("Text\n\n{% comment %}SAVE50, never closed", "Text"),
    ("Type {% raw %}{{ name }} or `{% if %}`{% endraw %}.", "Type {{ name }} or `{% if %}`."),
    ("{% raw %}\n```\n{{ a }} {% comment %}\n```\n{% endraw %}", "{{ a }} {% comment %}"),
    (
        "```\n{% raw %}\n{{ a }}\n{% endraw %}\n{% include b.md %}\n```",
        "{{ a }}\n{% include b.md %}",
    ),
    ("Text\n\n    {{ a }} <B/>\n      {% c %}", "Text|{{ a }} <B/>\n  {% c %}"),
    ("{% highlight ruby linenos %}\nputs *a*\n\n  <b>\n{% endhighlight %}", "puts *a*\n\n  <b>"),
    ("---\ndays: 30\n---\n{% assign a = 'pro' | capitalize %}{{ a }}: {{page.days}}", "Pro: 30"),
    ("{% capture a %}**b**{% endcapture %}{{ a | markdownify }}", "b"),
    (
        "---\nplan: pro\n---\n{% if page.plan == 'x' %}A{% elsif page.plan %}B{% else %}C{% endif "
        "%}",
        "B",
    ),
    ("{% unless page.old %}New{% endunless %}{% if false %} SAVE50{% endif %}", "New"),
    ("---\nos: b\n---\n{% case page.os %}{% when 'a' %}A{% when 'b', 'c' %}B{% endcase %}", "B"),
    (
        "Wait {% if site.eu %}30{% else %}60{% endif %} days.",
        "Wait 30 (if eu) or 60 (otherwise) days.",
    ),
    ("Text{% if site.internal %} SAVE50{% endif %}", "Text"),
    ("---\nos: [a, b]\n---\n{% for o in page.os %}\n- {{ o }}\n{% endfor %}", "- a\n- b"),
    (
        "Mail {{ site.support_email }}, or type {{first_name}}.",
        "Mail [support email], or type {{first_name}}.",
    ),
    ("It is {{ 5 | times: 3 }} days.", "It is [value] days."),
    ('{% include warning.html content="It is **final**." %}', "Warning: It is final."),
    ('* TOC\n{:toc}\n\n[A](b){:target="_blank"} c\n{: #d .e}\n\n*[A]: Abbreviated', "A c"),
    ("{: .warning }\nFinal.\n\nPlain.\n\nHandy.\n{: .tip}", "Warning: Final.|Plain.|Tip: Handy."),
    (
        '<div class="alert alert-danger" markdown="1">\n**No** way back.\n</div>',
        "Warning: No way back.",
    ),
    ("Liner\n: Waxed backing.", "Liner: Waxed backing."),
    ("It is $49[^a].\n\n[^a]: Before tax.", "It is $49 [1].|[1] Before tax."),
]
HUGO = [
    ('{\n"title": "T"\n}\nText<!--more-->', "Text"),
    ('{{% alert title="Mind" color="warning" %}}\nFinal.\n{{% /alert %}}', "Warning: Mind. Final."),
    (
        '{{< hint danger >}}Final.{{< /hint >}}{{< notice tip "Fast" >}}Go.{{< /notice >}}',
        "Warning: Final.|Tip: Fast. Go.",
    ),
    (
        '{{< tabs "id" >}}\n{{< tab "Mac" >}}A{{< /tab >}}\n{{% tab header="PC" %}}B{{% /tab %}}\n'
        "{{< /tabs >}}",
        "Mac:|A|PC:|B",
    ),
    ('{{< figure src="a.png" alt="Photo" caption="The *rear*" >}}', "The rear"),
    ('{{< details summary="More" >}}\nText\n{{< /details >}}', "More|Text"),
    ("{{< highlight go >}}\n{{ .A }} *b*\n{{< /highlight >}}", "{{ .A }} *b*"),
    (
        "```\n{{</* note */>}} {{< b >}}\n```\n\nType {{%/* c */%}}.",
        "{{< note >}} {{< b >}}|Type `{{% c %}}`.",
    ),
    ("A{{/* b */}}{{% comment %}}c{{% /comment %}}.", "A."),
    ('+++\n[params]\nfee = 9\n+++\nPay {{< param "fee" >}}.', "Pay 9."),
    ('Press {{< kbd "Ctrl" "R" >}} now.\n{.big #a}', "Press Ctrl+R now."),
    ("{{< youtube abc >}}", "https://www.youtube.com/watch?v=abc"),
    (
        "> [!CAUTION]\n> Final.\n\n> [!tip]- Fast\n> Go.\n\n> Quoted.",
        "Warning: Final.|Tip: Fast. Go.|Quoted.",
    ),
]
MKDOCS = [
    (
        '???+ danger "Mind"\n\n    One.\n\n        code\n\n    !!! tip ""\n        Two.\n\nOut.',
        "Warning: Mind. One.|code|Tip: Two.|Out.",
    ),
    ("!!! note inline end\n\tText\n\n!!! example\n    Shown.", "Note: Text|Note: Example. Shown."),
    (
        '=== "Mac"\n\n    ```sh\n    a\n      b\n    ```\n\n===+ "PC"\n    - c\n    - d',
        "Mac:|a\n  b|PC:|- c\n- d",
    ),
    (
        "/// warning | Mind\nFinal.\n///\n\n/// tab | Mac\nGo.\n///",
        "Warning: Mind. Final.|Mac:|Go.",
    ),
    ('[TOC]\n\n[Go](a){ .md-button } ![b](c.png){ width="3" }', "Go"),
    (
        "Press ++ctrl+alt+del++, ==now==, for H~2~O, 10^3^ or C++ and C++.",
        "Press Ctrl+Alt+Del, now, for H2O, 10^3 or C++ and C++.",
    ),
    ("In {--60--}{++30++} or {~~9~>7~~} days{>>ask Legal<<}{# SAVE50 #}.", "In 30 or 7 days."),
    (
        "| A | B |\n|-|-|\n| :material-check: | :x: |\n\nOpen :material-cog: it.",
        "A | B\nYes | No|Open it.",
    ),
    ("- [x] Done\n- [ ] Due\n\nRun `#!py a()`.", "- ✓ Done\n- Due|Run a()."),
    (
        '```\n--8<-- "example.md"\n```\n\n::: my.module\n    options: 1\n\nText',
        '--8<-- "example.md"|Text',
    ),
]
GITBOOK = [
    ('{% hint style="danger" %}\nFinal.&#x20;\n{% endhint %}', "Warning: Final."),
    ('{% tabs %}\n{% tab title="Mac" %}\nGo.\n{% endtab %}\n{% endtabs %}', "Mac:|Go."),
    (
        '{% code title="a.js" overflow="wrap" %}\n```js\n{{ a }}\n```\n{% endcode %}',
        "a.js:|{{ a }}",
    ),
    (
        "{% stepper %}\n{% step %}\n### Open\n\nGo.\n{% endstep %}\n\n{% step %}\nShut.\n"
        "{% endstep %}\n{% endstepper %}",
        "1. Open\n  Go.\n2. Shut.",
    ),
    ('{% embed url="https://e.example/v" %}\nThe tour\n{% endembed %}', "The tour"),
    (
        '{% file src="a.pdf" %}\n\n{% embed url="https://e.example/v" %}',
        "a.pdf|https://e.example/v",
    ),
    ('<figure><img src="a.png" alt="Photo"><figcaption><p>Rear</p></figcaption></figure>', "Rear"),
    (
        "<table><thead><tr><th>A</th><th>B</th><th data-hidden>C</th></tr></thead><tbody><tr>"
        '<td>1</td><td><mark style="color:red;">2</mark></td><td>SAVE50</td></tr></tbody></table>',
        "A | B\n1 | 2",
    ),
    ('{% callout type="warning" %}Final.{% /callout %}\n\n{% spacer /%}', "Warning: Final."),
]
ANY = [
    ("In ~60 days~ ~5 to ~10 days, in ~/a or ~/b.", "In ~5 to ~10 days, in ~/a or ~/b."),
    ("<aside>\n⚠️ **No** way back.\n\n</aside>", "Warning: No way back."),
    ("> **Warning**\n> Final.\n\n> **Important:** Back up.", "Warning: Final.|Warning: Back up."),
    (
        "1. Save.\n![The save dialog](a.png)\n2. Click ![the gear](g.png) to go on.",
        "1. Save.\n2. Click the gear to go on.",
    ),
    ('1. Save.\n<div><img alt="Dialog" src={b("a")} /></div>\n2. Shut.', "1. Save.\n2. Shut."),
    ('Click the gear (<i class="fa fa-cog"></i>).', "Click the gear."),
    ("Within ~~60~~ 30 days.\n\n<div hidden>SAVE50</div>", "Within 30 days."),
    (
        "import the file from 'Downloads' and\nexport default settings {a} {b=1} too.",
        "import the file from 'Downloads' and export default settings {a} {b=1} too.",
    ),
    ("Put it in <head> or `<body>`.\n\n```\n</head>\n```", "Put it in <head> or <body>.|</head>"),
    (
        "<table>\n  <tr>\n    <th>A</th><th>B</th>\n  </tr>\n\n  <tr>\n    <td>\n\n    **1**\n\n"
        "    </td>\n    <td>2</td>\n  </tr>\n</table>",
        "A | B\n1 | 2",
    ),
    (
        "> ```\n> a\n>   {{ b }}\n> ```\n\n````\n```\n{% c %}\n```\n````",
        "a\n  {{ b }}|```\n{% c %}\n```",
    ),
    ("- A\n\n      {{ code }}\n\n    {{ 'text' }}", "- A\n  {{ code }}\n  text"),
]


@pytest.mark.parametrize(
    ("name", "source", "shown"),
    [("a.mdx", *case) for case in MDX]
    + [
        ("a.md", *case)
        for case in MDX + JEKYLL + HUGO + MKDOCS + GITBOOK + ANY
        if "items.map" not in case[0]
    ],
)
def test_a_page_is_stored_as_its_reader_sees_it(read_one, name, source, shown):
    assert "|".join(block.text for block in read_one(name, source).blocks) == shown


def test_cards_and_components_keep_their_links(read_one):
    page = (
        '<Card title="Pay" href="/pay" />\n\n<Link to={useBaseUrl("/go")}>Go</Link>\n\n'
        "[A]({{ '/a/' | relative_url }}) [B]({{ site.url }}{{ site.baseurl }}/b) "
        "[C](pathname:///c.pdf) [D]({{ site.elsewhere }}/d) [E](#e)"
    )
    blocks = read_one("x.md", page, base_url="https://h.example/docs").blocks
    assert [link for block in blocks for link in block.links] == [
        Link(text, f"https://h.example/{path}")
        for text, path in zip(
            ("Pay", "Go", "A", "B", "C", "E"),
            ("pay", "docs/go", "docs/a/", "docs/b", "c.pdf", "docs/x#e"),
            strict=True,
        )
    ]


@pytest.mark.parametrize(
    "fields",
    [
        "unlisted: true",
        "hidden: yes",
        "noIndex: true",
        "robots: noindex, nofollow",
        "search:\n  exclude: true",
        "_build:\n  list: never",
    ],
)
def test_an_unlisted_page_is_internal_and_says_so(read, fields):
    reading = read("a.md", f"---\naudience: public\n{fields}\n---\nText")
    assert reading.documents[0].audience == "internal"
    assert "unlisted" in reading.warnings[0].reason


def test_a_notion_page_loses_its_id_and_its_bookkeeping(read, read_one):
    name = f"Help/Store credit {'7c1d' * 8}.md"
    page = "# Store credit\n\nTags: pay, credit\nOwner: Support\nPlan: Pro\nStatus: {}\n\nText"
    document = read_one(name, page.format("Live"), base_url="https://acme.notion.site")
    assert (document.text, document.metadata["tags"]) == ("Plan: Pro\n\nText", ["pay", "credit"])
    assert document.url == f"https://acme.notion.site/Store-credit-{'7c1d' * 8}"
    assert read_one(name, "Text").title == "Store credit"
    assert "draft" in read(name, page.format("Draft")).skipped[0].reason


def test_html_under_front_matter_is_a_template(read_one):
    page = (
        "---\ntitle: T\n---\n<div>\n\n    <p>{{ page.title }}{% comment %}x{% endcomment %}</p>"
        "</div>"
    )
    assert read_one("a.html", page).blocks == (Block("paragraph", "T"),)


@pytest.mark.parametrize(
    "piece",
    ["{{ ", "{% a ", "<A b={", "{`", "{# ", "` ``", "<pre>", "a", "export const a = (\n"],
)  # fmt: skip
def test_reading_time_grows_in_line_with_size(piece):
    def seconds(size):
        started = time.process_time()
        markdown_blocks("x\n" + piece * (size // len(piece)), is_mdx=True)
        return time.process_time() - started

    assert seconds(32_000) < 30 * seconds(2_000) + 0.1

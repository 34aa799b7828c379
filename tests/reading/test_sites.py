"""Whole folders of site generators: includes, addresses, links, and what is no article."""

from pathlib import Path

import pytest

from caselore.core.home import Home
from caselore.ingest.sources.protocol import Memo

from support.homes import write_files
from support.sites import Folder

WIDGETS = "Note: Widgets needs the Business plan.|Click Add.|Options|Set the size."
PAGES = {  # text, address, links
    "02-billing/01-refunds.md": ("Ask us.", "/billing/refunds", []),
    "a/jekyll.md": (
        "Open Settings and see Billing.|Warning: This is permanent.|1. Press the blue button.",
        "/a/jekyll",
        ["/billing/"],
    ),
    "docusaurus.md": (WIDGETS, "/docusaurus", []),
    "docusaurus2.mdx": (WIDGETS, "/docusaurus2", []),
    "flat.md": (
        "Deleting a project removes its reports.|Before you start|Export the reports.|"
        "Warning: This cannot be undone.",
        "/flat",
        [],
    ),
    "gitbook.md": ("Note: Keep the key safe.", "/gitbook", []),
    "guide/abs.md": ("Text abs.", "/start", []),
    "guide/index.md": ("Start here.", "/guide/", []),
    "guide/withid.md": ("Text here.", "/guide/other-name", []),
    "hugo.md": ("Note: Back up first.|See Plans.", "/hugo", ["/plans"]),
    "intro.md": ("Text root.", "/", []),
    "mk.md": (
        "Warning: Careful. This deletes data.|Mac:|Press Cmd.|Windows:|Press Ctrl.|"
        "1. Press the blue button.",
        "/mk",
        [],
    ),
    "plans.md": (
        "Enterprise-only features|The features below are not available on any lower plan.|"
        "- SSO: log in with your identity provider.\n- Audit log: see who changed what.",
        "/plans",
        [],
    ),
    "regain.md": (
        "If the person who created the account has left your company, there are two ways to "
        "regain control.|If you can read their mailbox|Reset the password.|If you cannot|"
        "Write to support, and we will verify ownership.",
        "/regain",
        [],
    ),
    "table.md": (
        'Type | How\nNPM | Use the lib and init()\nOld | Edit <script src="a.js">',
        "/table",
        ["https://example.com/lib"],
    ),
    "unlisted.md": ("Old prices.", "/unlisted internal", []),
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = Folder(Path(__file__).with_name("site_pages"), tmp_path_factory.mktemp("home"))
    folder.sync()
    assert folder.addresses().keys() == PAGES.keys()
    return folder


@pytest.mark.parametrize("name", PAGES)
def test_each_sample_has_its_text_address_links_and_audience(samples, name):
    text = "|".join(block.text for block in samples[name].blocks)
    assert (text, samples.addresses()[name], samples.links(name)) == PAGES[name]


def test_editing_a_partial_reads_only_the_pages_that_include_it(site):
    folder = site(
        {
            "a.md": "# A\n\n{% include outer.md days=30 %}",
            "b.mdx": "import Fee from './_fee.mdx';\n\n# B\n\n- Pay:\n  <Fee plan=\"Pro\" />",
            "c.md": "# C\n\nText",
            "_includes/outer.md": "Wait {{ include.days }} days. {% include inner.html %}",
            "_includes/inner.html": "<b>Then call.</b>{% comment %}SAVE50{% endcomment %}",
            "_fee.mdx": "---\ntitle: Unused\n---\n{props.plan} is $9.\n\nNo refunds.",
        }
    )
    assert folder.addresses().keys() == {"a.md", "b.mdx", "c.md"}
    assert folder["a.md"].text == "Wait 30 days. Then call."
    assert folder["b.mdx"].text == "- Pay: Pro is $9.\n  No refunds."
    assert folder.sync() == set()
    (folder.root / "_includes/inner.html").write_text("Then write.")
    assert (folder.sync(), folder["a.md"].text) == ({"a.md"}, "Wait 30 days. Then write.")


def test_an_include_that_is_missing_is_reported_and_filled_in_once_it_exists(site):
    folder = site({"a.md": '# A\n\nText\n\n{% include "./.gitbook/includes/b.md" %}'})
    assert "not in the source's folder" in folder.readings["a.md"].warnings[0].reason
    write_files(folder.root, {".gitbook/includes/b.md": "More"})
    assert (folder.sync(), folder["a.md"].text) == ({"a.md"}, "Text\n\nMore")


def test_nothing_is_included_from_outside_or_from_hidden_or_internal_files(site, tmp_path):
    outside = write_files(tmp_path / "outside", {"pay.md": "SECRET"})
    write_files(
        tmp_path / "kb", {".env": "SECRET", "_s.md": "---\naudience: internal\n---\nSECRET"}
    )
    (tmp_path / "kb/_link.md").symlink_to(outside / "pay.md")
    (tmp_path / "kb/linked").symlink_to(outside)
    names = ["../outside/pay.md", outside / "pay.md", "_link.md", "linked/pay.md", ".env", "_s.md"]
    lines = (f'{{% include {name} %}}\n\n--8<-- "{name}"\n\n' for name in names)
    folder = site({"a.md": "# A\n\nText\n\n" + "".join(lines)})
    assert folder["a.md"].text == "Text"
    assert len(folder.readings["a.md"].warnings) == len(names)


def test_includes_that_loop_or_multiply_end(site):
    doubling = {f"_includes/{n}.md": f"{{% include {n + 1}.md %}}" * 9 for n in range(8)}
    pages = {"a.md": "{% include a.md %}", "b.md": "Text {% include 0.md %}"}
    loop = {"_includes/a.md": "Again {% include a.md %}", "_includes/8.md": "x" * 50_000}
    folder = site(pages | loop | doubling)
    assert folder["a.md"].text == "Again"
    assert "repeat too much" in folder.readings["b.md"].failed[0].reason


def test_snippets_give_lines_sections_and_code(site):
    page = (
        '# A\n\n--8<-- "fees.txt:2:2"\n\n!!! tip\n    --8<-- "part.md:b"\n\n```\n--8<-- "x.sh"\n```'
    )
    part = "No\n<!-- --8<-- [start:b] -->\nYes\n<!-- --8<-- [end:b] -->\nNo"
    files = {"a.md": page, "fees.txt": "1\n2\n3", "part.md": part, "x.sh": "a *b* {{ c }}"}
    folder = site(files, include=["*.md"])
    assert folder["a.md"].text == "2\n\nTip: Yes\n\na *b* {{ c }}"
    assert "partial" in folder.readings["part.md"].skipped[0].reason


def test_links_follow_the_other_pages_addresses_and_their_changes(site):
    links = (
        "[a](../01-pay/02-late.md#fee) [b](/start) [c](/docs/pay) [d](../01-pay/02-late) [e](x.pdf)"
    )
    folder = site(
        {
            "how/a.md": f"{links}\n\n| A | B |\n|-|-|\n| [f](@site/docs/b.md) | [g](gone.md) |",
            "b.md": "---\nslug: /start\n---\nText",
            "01-pay/02-late.md": "---\nid: overdue\n---\nText",
            "404-errors.md": "Text",
        }
    )
    assert folder.links("how/a.md") == [
        "/pay/overdue#fee", "/start", "/pay", "/pay/overdue", "/how/x.pdf", "/start", "/how/gone",
    ]  # fmt: skip
    assert folder.addresses()["404-errors.md"] == "/404-errors"
    assert "'gone.md'" in folder.readings["how/a.md"].warnings[0].reason
    (folder.root / "01-pay/02-late.md").write_text("---\nslug: late-fees\n---\nText")
    assert folder.sync() == {"how/a.md", "01-pay/02-late.md"}
    assert folder.links("how/a.md")[0] == "/pay/late-fees#fee"


def test_settings_give_wordings_and_values(site):
    page = (
        '<PlanNote plan="Pro" />\n\n<Cta headline="Buy" />\n\n{% staff %}Kept{% endstaff %}\n\n'
        'Pay {{< price 9 >}} to {{ site.shop }}.\n\n<Risk level="high" />'
    )
    folder = site({"a.md": page})
    assert len(folder.readings["a.md"].warnings) == 6
    folder.options["variables"] = {"site.shop": "Acme"}
    folder.options["components"] = {
        "PlanNote": "Only on **{plan}**.",
        "Cta": "",
        "staff": "{children}",
        "price": "${1} a month",
        "Risk": "Warning: The risk is {level}.",
    }
    assert folder.sync() == {"a.md"}
    assert folder["a.md"].text.split("\n\n") == [
        "Note: Only on Pro.", "Kept", "Pay $9 a month to Acme.", "Warning: The risk is high.",
    ]  # fmt: skip
    assert folder.readings["a.md"].warnings == ()


def test_docusaurus_repository(site):
    files = [
        "README.md",
        "docs/100-a/100-a.md",
        "docs/_shared/b.md",
        "versioned_docs/version-1/c.md",
    ]
    config = {"docusaurus.config.js": "", "docs/100-a/_category_.json": '{"label": "A"}'}
    folder = site(dict.fromkeys(files, "Text") | config | {"docs/d.md": "---\nslug: /e\n---\nText"})
    assert folder.addresses() == {
        "README.md": "none internal",
        "docs/100-a/100-a.md": "/a/",
        "docs/d.md": "/e",
    }


def test_jekyll_repository(site):
    config = (
        "name: Acme\nexclude: [notes]\ncollections:\n"
        "  help: {output: true, permalink: /kb/:name/}\n"
        "defaults:\n- {scope: {path: staff}, values: {audience: internal}}"
    )
    page = (
        "{{ site.name }}: {% for p in site.data.plans %}{{ p.name }} ${{ p.fee }}. {% endfor %}"
        "[a]({{ site.baseurl }}{% link b.md %}) [b]({% post_url 2026-01-05-news %})"
    )
    others = [
        "staff/c.md",
        "_posts/2026-01-05-news.md",
        "_drafts/d.md",
        "notes/e.md",
        "_site/f.html",
    ]
    files = {"_config.yml": config, "_help/x/a.md": page, "b.md": "---\npermalink: /be/\n---\nText"}
    files["b.md"] += "\n```\nrun{% comment %}SAVE50{% endcomment %} {{ a }}\n```"
    files["staff/c.md"] = "Text\n\n    {% note %}Go.{% endnote %}\n\n```\nopen"
    files["_data/plans.yml"] = "- {name: Pro, fee: 9}"
    folder = site(dict.fromkeys(others, "Text") | files)
    assert folder.addresses() == {
        "_help/x/a.md": "/kb/a/",
        "b.md": "/be/",
        "staff/c.md": "/staff/c.html internal",
        "_posts/2026-01-05-news.md": "/2026/01/05/news.html",
    }
    assert folder["staff/c.md"].text == "Text\n\nNote: Go.\n\nopen"
    assert "never closed" in folder.readings["staff/c.md"].warnings[0].reason
    assert folder["b.md"].text == "Text\n\nrun {{ a }}"
    assert folder["_help/x/a.md"].text == "Acme: Pro $9. a b"
    assert folder.links("_help/x/a.md") == ["/be/", "/2026/01/05/news.html"]
    (folder.root / "_data/plans.yml").write_text("- {name: Pro, fee: 12}")
    assert folder.sync() == {"_help/x/a.md"}
    (folder.root / "_config.yml").write_text(config + "\n: : [")
    folder.sync()
    assert "_config.yml cannot be read" in folder.readings["staff/c.md"].failed[0].reason


def test_hugo_repository(site):
    page = (
        '[a]({{< ref "late#fee" >}}) [b]({{< relref path="/old/_index.md" >}}) [c](../x/) {{< '
        "shop >}}"
    )
    folder = site(
        {
            "hugo.toml": "title = 'Help'",
            "layouts/shortcodes/shop.html": "Acme",
            "content/01-Pay/My Page.md": page,
            "content/pay/late/index.md": "+++\nslug = 'overdue'\n+++\nText",
            "content/old/_index.md": "---\ncascade: {build: {list: never}}\n---\nText",
            "content/old/a.md": "Text",
            "content/expired.md": "---\nexpiryDate: 2020-01-01\n---\nText",
            "content/bundle/index.md": "---\nheadless: true\n---\nText",
        }
    )
    assert folder.addresses() == {
        "content/01-Pay/My Page.md": "/01-pay/my-page/",
        "content/pay/late/index.md": "/pay/overdue/",
        "content/old/_index.md": "/old/ internal",
        "content/old/a.md": "/old/a/ internal",
    }
    assert folder["content/01-Pay/My Page.md"].text == "a b c Acme"
    assert folder.links("content/01-Pay/My Page.md") == ["/pay/overdue/#fee", "/old/", "/01-pay/x/"]


@pytest.mark.parametrize("root", ["", "docs"])
def test_mkdocs_repository_or_its_pages_alone(site, root):
    config = "extra: {fee: 9}\ndraft_docs: wip/\nx: !!python/name:a.b"
    pages = {"docs/01-a.md": "{{ fee }} [b](b/README.md)", "docs/b/README.md": "Text"}
    hidden = {"docs/b/.meta.yml": "search: {exclude: true}"}
    folder = site({"mkdocs.yml": config, **pages, **hidden}, root)
    start = "" if root else "docs/"
    assert folder.addresses() == {
        f"{start}01-a.md": "/01-a/",
        f"{start}b/README.md": "/b/ internal",
    }
    assert folder[f"{start}01-a.md"].text == ("[fee] b" if root else "9 b")


def test_gitbook_repository(site):
    page = 'Pay <code class="expression">space.vars.fee</code>. [b](pay/README.md "mention")'
    summary = "# Summary\n\n* [Home](README.md)\n* [Pay](pay/README.md)"
    files = {"SUMMARY.md": summary, "README.md": page, ".gitbook/vars.yaml": "fee: $9"}
    folder = site(files | {"pay/README.md": "Text", "old.md": "Text"})
    assert folder.addresses() == {
        "README.md": "/",
        "pay/README.md": "/pay",
        "old.md": "/old internal",
    }
    assert (folder["README.md"].text, folder.links("README.md")) == ("Pay $9. b", ["/pay"])


def test_with_no_generator_every_file_is_a_page_at_its_own_path(site):
    folder = site(dict.fromkeys(["01-a.md", "_b.md", "c/index.md"], "Text"), generator="none")
    assert folder.addresses() == {"01-a.md": "/01-a", "_b.md": "/_b", "c/index.md": "/c/index"}


def test_a_better_reader_reads_only_its_own_files_again(site, monkeypatch):
    folder = site({"a.md": "Text", "b.txt": "Text"})
    versions = {"a.md": "2", "b.txt": "3"}
    monkeypatch.setattr("caselore.ingest.sources.files.reader_version", lambda n, _: versions[n])
    folder.sync()
    versions["b.txt"] = "4"
    assert folder.sync() == {"b.txt"}


def test_the_first_releases_hints_are_passed_over(tmp_path):
    folder = Folder(write_files(tmp_path / "kb", {"a.md": "Text"}), tmp_path / "home")
    memo = Memo(Home(tmp_path / "home"), "kb")
    memo.hints[str(folder.root / "a.md")] = [4, 1, 1, "digest"]
    memo.save(memo.hints)
    assert folder.sync() == {"a.md"}


def test_a_new_file_opens_only_the_pages_that_name_it(site, monkeypatch):
    folder = site({"a.md": "[b](b.md)", "c.md": "[a](a.md)"})
    (folder.root / "b.md").write_text("---\nslug: /bee\n---\nText")
    opened, read_bytes = set(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: opened.add(path.name) or read_bytes(path))
    assert (folder.sync(), folder.links("a.md")) == ({"a.md", "b.md"}, ["/bee"])
    assert "c.md" not in opened

"""Obsidian, VitePress and Sphinx, and the versions and languages of a site."""

import pytest

from support.homes import write_files

VAULT = {
    ".obsidian/templates.json": '{"folder": "Forms"}',
    ".obsidian/publish.json": '{"included": ["/"]}',
    "Forms/Article.md": "# {{title}}",
    "Sketch.excalidraw.md": "Switch to the drawing.",
    "Launch.md": "---\npublish: false\n---\nIt is in May.",
    "Our regions.md": "## Where\nOslo. %%or Lima%%\n\n## Weather\nRain.\n\nOslo is cold. ^cold",
}
VITEPRESS = {
    ".vitepress/config.mts": "export default defineConfig({cleanUrls: true})",
    "parts/terms.md": "Not this.\nTerms apply.",
    "parts/a.js": "// #region one\none()\n// #endregion one\ntwo()",
}
SPHINX = {
    "conf.py": "extensions = ['myst_parser']\nrelease = '3.1'\nmyst_substitutions = {'days': 30}\n"
    "rst_epilog = '.. |product| replace:: Kite'\nexclude_patterns = ['parts', 'wip*']",
    "index.rst": ".. _paying:\n\nPay for |product|\n=================\n\nText.",
    "wip.rst": "Secret launch\n=============\n\nIn May.",
    "parts/terms.rst": "Not this.\n.. START\n\nTerms apply.",
    "parts/terms.md": "Shared **words**.",
}
STEPS = "1. Open it.\n  Warning: It charges you.\n2. Confirm."


@pytest.mark.parametrize(
    ("source", "shown", "links"),
    [
        ("See [[Our regions#Where|here]]. ^id", "See here.", ["/Our+regions#Where"]),
        ("See [[Launch]] and [[Nowhere]].", "See Launch and Nowhere.", []),
        ("![[Our regions#Where]]", "Where\n\nOslo.", []),
        ("![[Our regions#^cold]]\n\n![[Launch]]", "Oslo is cold.", []),
        ("%%\nDo not tell\n\ncustomers yet.\n%%\nPay. #billing #to/do", "Pay.", []),
        ("Pay.\n\n> [!todo] Ask legal\n> first\n\n```query\ntag:#a\n```", "Pay.", []),
        ("It costs `= this.price`.", "It costs […].", []),
        ("|A|B|\n|-|-|\n|[[Our regions\\|Here]]|Yes|", "A | B\nHere | Yes", ["/Our+regions"]),
        ("1. Open it.\n\n> [!warning]-\n> It charges you.\n\n2. Confirm.", STEPS, []),
        ("- Open it.\n\n> [!tip]\n> Be quick.\n\n- Pay.",
         "- Open it.\n  Tip: Be quick.\n- Pay.", []),
    ],
)  # fmt: skip
def test_obsidian(site, source, shown, links):
    folder = site({**VAULT, "A note.md": source})
    assert (folder["A note.md"].text, folder.links("A note.md")) == (shown, links)
    assert folder.addresses() == {"A note.md": "/A+note", "Our regions.md": "/Our+regions"}


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("<script setup>\nconst n = 30\n</script>\n\n[[toc]]\n\n{{ n }} days :tada:", "30 days 🎉"),
        ("1. Open it.\n\n::: warning\nIt charges you.\n:::\n\n2. Confirm.", STEPS),
        ("::: details Why {open}\nBecause.\n:::", "Why\n\nBecause."),
        ("::: code-group\n```js [npm]\na() // [!code --]\nb() // [!code ++]\n```\n:::",
         "npm:\n\nb()"),
        ("<!--@include: ./parts/terms.md{2,}-->\n\n<<< @/parts/a.js#one", "Terms apply.\n\none()"),
        ("::: v-pre\n{{ a }}\n:::\n\n<span v-pre>{{ b }}</span>", "{{ a }}\n\n{{ b }}"),
        ('Pay. <span v-if="staff">Or not.</span>\n\n![A](a.png){data-zoomable}', "Pay."),
    ],
)  # fmt: skip
def test_vitepress(site, source, shown):
    assert site({**VITEPRESS, "a.md": f"# A\n\n{source}\n"})["a.md"].text == shown


@pytest.mark.parametrize(
    ("name", "source", "shown", "links"),
    [
        ("a.rst", "See :ref:`paying`, :doc:`wip`.", "See Pay for Kite, wip.", ["/#paying"]),
        ("a.rst", "Use :menuselection:`A --> B` in |product| |release|.",
         "Use A > B in Kite 3.1.", []),
        ("a.rst", ".. Ask Greta\n\n.. todo:: Ask\n\n.. only:: staff\n\n   Ask\n\nPay.", "Pay.", []),
        ("a.rst", ".. include:: parts/terms.rst\n   :start-after: START", "Terms apply.", []),
        ("a.rst", "1. Open it.\n\n.. warning:: It charges you.\n\n2. Confirm.", STEPS, []),
        ("a.rst", ".. tabs::\n\n   .. tab:: Mac\n\n      Use Cmd.", "Mac:\n\nUse Cmd.", []),
        ("a.rst", "Write ``{% if %}`` [#f]_.\n\n.. [#f] So.",
         "Write `{% if %}` [1].\n\n[1] So.", []),
        ("a.md", "% Ask Greta\n\nIn {{ days }} days: [](index.rst).",
         "In 30 days: Pay for Kite.", ["/"]),
        ("a.md", "```{include} parts/terms.md\n```", "Shared words.", []),
        ("a.md", "```{eval-rst}\n.. note:: See :doc:`index`.\n```",
         "Note: See Pay for Kite.", ["/"]),
        ("a.md", "1. Open it.\n\n:::{warning}\nIt charges you.\n:::\n\n2. Confirm.", STEPS, []),
    ],
)  # fmt: skip
def test_sphinx(site, name, source, shown, links):
    folder = site({**SPHINX, name: f"Title\n=====\n\n{source}\n"})
    assert (folder[name].text, folder.links(name)) == (shown, links)
    assert folder[name].metadata["version"] == "3.1"


def test_sphinx_includes_nothing_from_outside_the_folder(site, tmp_path):
    secret = write_files(tmp_path, {"secret.txt": "SAVE50"}) / "secret.txt"
    forms = (
        "include:: ../secret.txt",
        f"literalinclude:: {secret}",
        f"raw:: html\n   :file: {secret}",
    )
    folder = site({**SPHINX, "a.rst": "Pay.\n\n" + "\n\n".join(f".. {form}" for form in forms)})
    assert folder["a.rst"].text == "Pay."
    assert any("not in the source's folder" in reason for reason in folder.warnings("a.rst"))


@pytest.mark.parametrize("margin", [">" * 500, "> - " * 60])
def test_a_deep_quotation_is_kept(read_one, margin):
    assert "Deep words" in read_one("a.md", f"Start.\n\n{margin} Deep words").text


def test_what_is_too_deep_for_myst_is_reported(site):
    folder = site({**SPHINX, "a.md": "Start.\n\n" + "> - " * 10 + "Deep words"})
    assert "nested too deeply" in folder.warnings("a.md")[0]


@pytest.mark.parametrize(
    ("versions", "others"),
    [
        ("current", {}),
        ("all", {"/docs/next/pin": ("next", "en"), "/docs/2.0/pin": ("2.0", "en")}),
    ],
)
def test_only_the_current_release_is_read_by_default(site, versions, others):
    pages = ("docs", "versioned_docs/version-3.0", "versioned_docs/version-2.0")
    pages += ("i18n/de/docusaurus-plugin-content-docs/version-3.0",)
    files = {
        "docusaurus.config.js": "export default {i18n: {defaultLocale: 'en', locales: ['en', 'de']}"
        ", presets: [['classic', {docs: {}}]]}",
        "versions.json": '["3.0", "2.0"]',
        **{f"{folder}/pin.md": "# PIN\n\nText" for folder in pages},
    }
    folder = site(files, base_url="https://h.example", versions=versions)
    assert {
        d.url.removeprefix("https://h.example"): (d.metadata["version"], d.metadata["locale"])
        for d in map(folder.__getitem__, folder.addresses())
    } == {"/docs/pin": ("3.0", "en"), "/de/docs/pin": ("3.0", "de"), **others}


def test_docusaurus_options_are_found_after_a_nested_table(site):
    options = "versions: {current: {label: 'Now'}}, routeBasePath: '/', path: 'help'"
    config = f"module.exports = {{presets: [['classic', {{docs: {{{options}}}}}]]}}"
    folder = site({"docusaurus.config.js": config, "help/pin.md": "# PIN\n\nText"})
    assert folder.addresses() == {"help/pin.md": "/pin"}


@pytest.mark.parametrize(
    ("config", "page", "links"),
    [
        ("mkdocs.yml", "docs/pay/fee.md", ["/pay/form.pdf"]),
        ("hugo.toml", "content/pay/fee/index.md", ["/pay/fee/form.pdf"]),
        ("docusaurus.config.js", "docs/pay/fee.md", []),  # the build gives it another name
    ],
)
def test_a_link_to_a_file_leads_to_where_the_site_serves_it(site, config, page, links):
    assert site({config: "", page: "# Fee\n\nUse [the form](form.pdf)."}).links(page) == links


def test_a_vault_without_its_settings_loses_its_block_ids(site):
    assert site({"Fees.md": "It is five euros. ^fee-1"})["Fees.md"].text == "It is five euros."


def test_an_unknown_generators_readme_is_not_its_front_page(site):
    folder = site({"astro.config.mjs": "", "README.md": "# Building\n\nRun npm."})
    assert folder.addresses() == {"README.md": "none internal"}


def test_a_link_whose_reference_a_plugin_defines_keeps_its_words(site):
    folder = site({"a.md": "See [the fees][fee-table] and [`Plan`][], not a[0][key] or [1][2]."})
    assert folder["a.md"].text == "See the fees and Plan, not a[0][key] or [1][2]."
    assert "not defined" in folder.warnings("a.md")[0]


@pytest.mark.parametrize(
    "script",
    [
        "exclude_patterns = ['_build']\nexclude_patterns += ['plans.rst']",
        "exclude_patterns = []\nexclude_patterns.append('plans.rst')",
        "exclude_patterns = []\nname = 'plans'\nexclude_patterns.extend([f'{name}.rst'])",
        "later = ['plans.rst']\nexclude_patterns = ['_build'] + later",
        "if live():\n    exclude_patterns = ['plans.rst']\nelse:\n    exclude_patterns = []",
        "exclude_patterns = []\nif live():\n    exclude_patterns.insert(0, 'plans.rst')",
    ],
)
def test_sphinx_leaves_out_what_is_added_to_its_exclusions(site, script):
    folder = site({"conf.py": script, "index.rst": "Pay.", "plans.rst": "In May."})
    assert folder.addresses() == {"index.rst": "/"}
    assert not folder.warnings("index.rst")


@pytest.mark.parametrize(
    ("config", "script"),
    [
        ("conf.py", "exclude_patterns = ['_build', *drafts()]"),
        ("conf.py", "exclude_patterns = []\nexclude_patterns += drafts()"),
        ("conf.py", "later = []\nfor x in y:\n    later.append(x)\nexclude_patterns = later"),
        ("conf.py", "def setup(app):\n    app.config.exclude_patterns.append('a.md')"),
        ("conf.py", "from shared import *"),
        (".vitepress/config.js", "export default {srcExclude: ['wip/**', ...drafts]}"),
        ("mkdocs.yml", "plugins: [{exclude: {regex: ['a.*']}}]"),
    ],
)
def test_where_code_says_what_is_left_out_only_a_build_makes_a_page_public(site, config, script):
    page = "docs/index.md" if config == "mkdocs.yml" else "index.md"
    files = {config: f"{script}\n{'# myst_parser' * (config == 'conf.py')}", page: "Pay."}
    folder = site(files, base_url="https://h.example")
    assert folder[page].audience == "internal"
    assert "only the site's code can tell" in folder.warnings(page)[0]

    sitemap = "<urlset><url><loc>https://h.example/</loc></url></urlset>"
    assert site({"sitemap.xml": sitemap}, base_url="https://h.example")[page].audience != "internal"


def test_a_vault_that_marks_notes_for_publishing_keeps_the_others_internal(site):
    fees = "---\npublish: true\n---\nPay. [[Diary]]\n\n![[Diary]]"
    folder = site({".obsidian/app.json": "{}", "Fees.md": fees, "Diary.md": "Acme may leave."})
    assert folder.addresses() == {"Fees.md": "/Fees", "Diary.md": "none internal"}
    assert (folder["Fees.md"].text, folder.links("Fees.md")) == ("Pay. Diary", [])


def test_a_vault_that_marks_no_note_is_internal_until_its_site_confirms_one(site):
    vault = {".obsidian/app.json": "{}", "Fees.md": "Pay.", "Diary.md": "Acme may leave."}
    assert set(site(vault, audience="public").addresses().values()) == {"none internal"}

    sitemap = "<urlset><url><loc>https://h.example/docs/Fees</loc></url></urlset>"
    folder = site({"sitemap.xml": sitemap}, audience="public")
    assert folder.addresses() == {"Fees.md": "/Fees", "Diary.md": "none internal"}


def test_a_site_whose_pages_are_edited_in_obsidian_keeps_its_own_rules(site):
    files = {"mkdocs.yml": "", "docs/.obsidian/app.json": "{}", "docs/fees.md": "Pay."}
    assert site(files).addresses() == {"docs/fees.md": "/fees/"}


@pytest.mark.parametrize(
    ("written", "shown", "links"),
    [
        ("[the rules](https://h.example/docs/rules/#limits)", "the rules", []),
        ('<a href="http://www.h.example/docs/Rules.html?a=1">the rules</a>', "the rules", []),
        ("<https://h.example/docs/rules>", "[link removed]", []),
        ("https://h.example/docs/rules", "[link removed]", []),
        ("[the rules](/docs/rules)", "the rules", []),
        ("[the fees](https://h.example/docs/fees)", "the fees", ["/fees"]),
        ("[theirs](https://o.example/docs/rules)", "theirs", ["https://o.example/docs/rules"]),
    ],
)
def test_an_internal_pages_address_is_left_out_of_a_public_one(site, written, shown, links):
    mark = "---\naudience: internal\n---\n"
    pages = {"a.md": f"Follow {written}.", "b.md": f"{mark}{written}", "fees.md": "Pay."}
    folder = site({**pages, "rules.md": f"{mark}Refund."})
    assert (folder["a.md"].text, folder.links("a.md")) == (f"Follow {shown}.", links)
    assert "h.example" in folder["b.md"].text or folder.links("b.md")


def test_a_page_is_read_again_when_one_whose_address_it_gives_becomes_internal(site):
    folder = site({"a.md": "See [it](https://h.example/docs/rules).", "rules.md": "Refund."})
    write_files(folder.root, {"rules.md": "---\naudience: internal\n---\nRefund."})
    folder.sync()
    assert folder.links("a.md") == []


@pytest.mark.parametrize(
    ("files", "name", "link"),
    [
        (VAULT, "a.md", "[[rules|the rules]]"),
        (VITEPRESS, "a.md", "[the rules](./rules)"),
        (SPHINX, "a.rst", ":doc:`the rules <rules>`"),
    ],
)
def test_only_a_page_for_staff_links_to_another(site, files, name, link):
    mark = ":audience: internal\n\n" if files is SPHINX else "---\naudience: internal\n---\n"
    pages = {name: f"Follow {link}.", f"b{name}": mark + link, f"rules{name[1:]}": f"{mark}Refund."}
    folder = site({**files, **pages})
    assert (folder[name].text, folder.links(name)) == ("Follow the rules.", [])
    assert "/rules" in folder.links(f"b{name}")[0]


def test_a_snippet_is_stored_like_the_same_code_in_a_fence(site):
    code = "// #region a\nx = {\n  n: 1, // [!code --]\n  n: 2, // [!code ++]\n}\n// #endregion a"
    folder = site({**VITEPRESS, "x.js": code, "a.md": "<<< @/x.js#a"})
    assert folder["a.md"].text == "x = {\n  n: 2,\n}"


@pytest.mark.parametrize(
    ("files", "page", "edition"),
    [
        (VITEPRESS, "v1/pay.md", {"version": "1"}),
        ({"mkdocs.yml": "", "docs/app/pay.md": "Pay."}, "docs/app/v1/pay.md", {"version": "1"}),
        (SPHINX, "v2/pay.rst", {"version": "2"}),
        (VAULT, "de/pay.md", {"locale": "de"}),
        (VAULT, "hr/pay.md", {}),
        (VAULT, "1.2/pay.md", {}),  # a chapter
        (VITEPRESS, "api/v2/pay.md", {}),  # the only one, and so no older than other pages
    ],
)
def test_a_folder_gives_its_version_or_language_in_any_site(site, files, page, edition):
    metadata = site({**files, page: "Pay."})[page].metadata
    assert {key: metadata[key] for key in ("version", "locale") if key in metadata} == edition


def test_sphinx_fills_in_values_that_conf_py_puts_together(site):
    script = "# myst_parser\nrelease = '3.1'\nname = 'Kite'\n"
    script += "rst_epilog = f'.. |app| replace:: {name} Go'"
    folder = site({"conf.py": script, "index.md": "Use {sub-ref}`app` {sub-ref}`release`."})
    assert folder["index.md"].text == "Use Kite Go 3.1."


def test_a_translated_page_links_to_its_own_language(site):
    config = "plugins: [{i18n: {languages: [{locale: en, default: true}, {locale: es}]}}]"
    pages = ("a.md", "a.es.md", "b.md", "b.es.md", "c.md")
    folder = site({"mkdocs.yml": config} | {f"docs/{n}": "[B](b.md), [C](c.md)" for n in pages})
    assert folder.links("docs/a.es.md") == ["/es/b/", "/c/"]
    assert folder.links("docs/a.md") == ["/b/", "/c/"]


def test_materials_icons_annotations_and_shared_link_definitions(site):
    options = "{base_path: [common], auto_append: [links.md]}"
    page = "Open it :material-cellphone:.\n\nPay (1) now\n{ .annotate }\n\n1. By card.\n\n[Fees][f]"
    folder = site({
        "mkdocs.yml": f"markdown_extensions: [{{pymdownx.snippets: {options}}}]",
        "common/links.md": "[f]: https://fees.example/",
        "docs/a.md": page,
    })  # fmt: skip
    assert folder["docs/a.md"].text == "Open it.\n\nPay (By card) now\n\nFees"
    assert folder["docs/a.md"].blocks[-1].links[0].url == "https://fees.example/"


def test_a_front_page_keeps_what_its_hero_and_features_say(site):
    fields = "hero: {name: Kite, tagline: Open daily}\nfeatures: [{title: Moves, details: Free.}]"
    page = site({**VITEPRESS, "index.md": f"---\nlayout: home\n{fields}\n---\n"})["index.md"]
    assert (page.title, page.text) == ("Kite", "Open daily\n\nMoves\n\nFree.")


def test_a_loss_names_the_part_that_code_makes(site):
    folder = site({**SPHINX, "a.rst": "Pay.\n\n.. ifconfig:: beta\n\n   Or not."})
    assert "`ifconfig`" in folder.warnings("a.rst")[0]

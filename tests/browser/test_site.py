"""The site as a reader meets it."""

import re
from functools import cache
from html import unescape
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import expect

import pacbayes_nb as pb
from tools.book import CHAPTERS, OWNERS, PAGES, SITE

ADDRESSES = [page.address for page in PAGES] + ["CONTRIBUTING.html", "CHANGELOG.html"]
UNFOLD = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
PROSE = """() => {
    const main = document.querySelector('main').cloneNode(true);
    main.querySelectorAll('pre, code, .katex, script, style').forEach(e => e.replaceWith('x'));
    return main.textContent;
}"""
# TeX, Quarto's blocks, and Markdown's emphasis, links, headings, tables and HTML.
RAW = r"\\[a-zA-Z(\[]|\$|:::|\*\*|\]\(|^#+ |\|---|</?(?:details|summary)"


@cache
def anchors(address):
    html = (SITE / address).read_text(encoding="utf-8")
    return set(map(unescape, re.findall(r'\sid="([^"]+)"', html)))


def dead_links(tab, base):
    for link in set(tab.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        address, anchor = urldefrag(unquote(link))
        if not address.startswith("http://127.0.0.1"):
            continue
        address = address.removeprefix(base) or "index.html"
        if address not in ADDRESSES or (anchor and anchor not in anchors(address)):
            yield link


@pytest.mark.parametrize("address", ADDRESSES)
def test_page_is_sound(tab, base, address):
    tab.goto(base + address)
    tab.evaluate(UNFOLD)
    assert re.findall(rf"(?m).{{0,40}}(?:{RAW}).{{0,40}}", tab.evaluate(PROSE)) == []
    code = "\n".join(tab.locator("main .cell pre").all_text_contents())
    assert re.findall(r"(?m)^#\|.*", code) == []
    # KaTeX shows a formula that it cannot parse, and a command that it does not know, in red.
    faulty = ".math:not(:has(.katex)), .katex-error, .katex-html [style*='rgb(204, 0, 0)']"
    assert tab.locator(faulty).all_text_contents() == []
    assert list(dead_links(tab, base)) == []
    for figure in tab.locator("main img").all():
        assert figure.get_attribute("alt")
        assert figure.evaluate("image => image.naturalWidth") > 0

    tab.set_viewport_size({"width": 360, "height": 740})
    tab.evaluate("document.fonts.ready")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_sidebar_is_in_reading_order(tab, base):
    tab.goto(base)
    links = tab.eval_on_selector_all("#quarto-sidebar li a[href]", "all => all.map(a => a.href)")
    listed = [link.removeprefix(base) or "index.html" for link in links]
    assert listed == sorted(ADDRESSES, key=lambda address: address != "index.html")


def test_search_leads_to_a_chapter(tab, base):
    tab.goto(base + PAGES[0].address)
    tab.locator("#quarto-search button").click()
    tab.locator(".aa-Input").fill("Catoni")
    tab.locator(f".aa-Panel a[href*='{OWNERS['bounds.catoni'].address}']").first.click()
    expect(tab.locator("h1.title")).to_contain_text("Catoni")


def test_every_numbered_result_is_set_off():
    for page in CHAPTERS.values():
        assert {f"{kind.lower()}-{number}" for kind, number in page.results} <= anchors(
            page.address
        )


def test_theorem_and_taught_code_are_in_view(tab, base):
    tab.goto(base + OWNERS["bounds.kl"].address)
    expect(tab.locator(".result", has_text="Theorem").first).to_have_css("border-left-width", "4px")
    expect(tab.locator("pre", has_text="def kl_bound(")).to_be_visible()
    assert tab.evaluate("document.fonts.ready.then(f => f.check('1em KaTeX_Main'))")


def test_answers_start_folded(tab, base):
    tab.goto(base + "1_common_errors/exercises.html")
    fold = tab.locator("details:not(.code-fold)").first
    expect(fold.locator("p").first).to_be_hidden()
    expect(tab.locator("main pre:visible")).to_have_count(0)
    fold.locator("summary").first.click()
    expect(fold.locator("p").first).to_be_visible()
    expect(fold.locator("pre").first).to_be_visible()


def test_api_index_has_every_public_name():
    assert {name.lower() for name in pb.__all__} <= anchors("5_reference/api.html")

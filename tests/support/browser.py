"""The console in a real Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Each profile would otherwise render the address bar's own pages: over a second of work.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
    # That replaces Playwright's own list, so those that call out or delay a page are named again.
    "AimEnabled,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,PreconnectToSearch",
]


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


def settle(page):
    """Wait until the page has loaded all that it asked for."""
    expect(page.locator("main :is(h1, [role=alert])").first).to_be_attached()
    expect(page.locator("[aria-busy=true], .skeleton")).to_have_count(0)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True).last


def press(within, name):
    button(within, name).click()


def go(page, fragment):
    """Follow a link within the console, as a helpdesk's sidebar does."""
    page.evaluate(
        """fragment => new Promise((done) => {
            addEventListener("hashchange", () => done(), {once: true});
            location.hash = fragment;
        })""",
        fragment,
    )
    settle(page)


def reload(page):
    page.reload()
    settle(page)


def box(page):
    return page.get_by_label("Question or ticket")


def customer(page):
    return page.get_by_label("Customer", exact=True)


def reply(page):
    return page.get_by_label("Reply to the customer").last


def ask(page, question):
    """Ask, and give the finished turn."""
    box(page).fill(question)
    turn = page.locator("[id^=turn-]").nth(page.locator("[id^=turn-]").count())
    box(page).press("Enter")
    expect(turn).to_have_attribute("aria-busy", "false")
    return turn


def sign_in(page, key, *, stay=False):
    page.get_by_label("Stay signed in").set_checked(stay)
    page.get_by_label("Access key").fill(key)
    page.keyboard.press("Enter")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def barriers(page):
    """What axe-core finds against the page as it is now, and whether it scrolls sideways."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((all) => all.violations)")
    nodes = [(rule["id"], node["html"][:150]) for rule in found for node in rule["nodes"]]
    return nodes + ["overflow"] * overflows(page)

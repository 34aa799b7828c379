"""The console in a real Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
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


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def ask(page, question, key="Enter"):
    """Ask, and give the finished turn."""
    page.get_by_label("Question or ticket").fill(question)
    turn = page.locator(".turn").nth(page.locator(".turn").count())
    page.keyboard.press(key)
    expect(turn).not_to_have_attribute("aria-busy", "true")
    return turn


def sign_in(page, key):
    page.get_by_label("Access key").fill(key)
    page.keyboard.press("Enter")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")

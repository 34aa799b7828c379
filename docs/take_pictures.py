"""Take the manual's pictures on the demo's data: PYTHONPATH=tests python docs/take_pictures.py"""

import tempfile
from pathlib import Path

from caselore import Caselore

from support.browser import ask, chromium, customer, settle, sign_in
from support.homes import build_demo_home
from support.serving import serving

IMAGES = Path(__file__).with_name("images")
TICKET = "Hi, two of our staff get error FW-4012 since the app updated. Thanks, Annika"

with tempfile.TemporaryDirectory() as folder, chromium() as browser:
    lore = Caselore(Path(folder, "home"))
    build_demo_home(lore)
    page = browser.new_page(
        viewport={"width": 1240, "height": 800}, device_scale_factor=1.5, reduced_motion="reduce"
    )
    with serving(lore.home) as server:
        key = server.key("dana")
        page.goto(server.url)
        sign_in(page, key)
        settle(page)
        customer(page).fill("Orchard Lane")
        ask(page, TICKET)
        settle(page)
        page.screenshot(path=IMAGES / "console.png")
    page.goto(Path(lore.backtest().report).as_uri())
    page.screenshot(path=IMAGES / "backtest.png")

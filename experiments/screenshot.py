"""Photograph the review page on the drawn smear, for the docs. It needs Chromium.

python experiments/screenshot.py docs/figures/review.png
"""

import io
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from leukoscope import demo


def main(picture: str) -> None:
    """Count the drawn smear, open it, check a few cells, and save what the page shows."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        demo(out=Path(scratch, "leukoscope-demo"))
        words = "review", "leukoscope-demo", "--no-browser", "--json"
        server = subprocess.Popen(
            [sys.executable, "-m", "leukoscope", *words], cwd=scratch, stdout=subprocess.PIPE
        )
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1360, "height": 740})
            page.goto(json.loads(b"".join(server.stdout.readline() for _ in range(3)))["url"])
            page.fill("#author", "reviewer")
            page.locator(".cell").first.click()
            for key in (*"5555", "Enter", "Enter", "ArrowDown"):
                page.keyboard.press(key)
            page.wait_for_timeout(1000)
            Image.open(io.BytesIO(page.screenshot())).quantize(256, Image.Quantize.FASTOCTREE).save(
                picture
            )
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main(sys.argv[1])

import json
import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def serve(tmp_path):
    """Start ``leukoscope review`` as a user does, and give its address and its process."""
    processes = []

    def serve(*words):
        command = [sys.executable, "-m", "leukoscope", "review", *words, "--no-browser", "--json"]
        processes.append(process := subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE))
        return json.loads(b"".join(process.stdout.readline() for _ in range(3)))["url"], process

    yield serve
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """Open pages. None may raise an error or ask any other server for anything."""
    context, faults = browser.new_context(viewport={"width": 1440, "height": 900}), []

    def tab(address):
        page, origin = context.new_page(), "/".join(address.split("/")[:3])
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: origin in request.url or faults.append(request.url))
        page.goto(address)
        return page

    yield tab
    context.close()
    assert faults == []

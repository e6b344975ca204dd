"""A real browser, as a fixture."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("install chromium to test the report")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)

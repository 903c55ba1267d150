"""A reviewer's way through `vestige ui`, in real Chromium."""

import re

import pytest

from fixtures.browser import chromium
from fixtures.customers import A, B, C
from scripts.server import Server, answers, free_ports
from vestige.api import Vestige
from vestige.cli import main

REPORT_LINK = "//a[. = 'Open the report']"


@pytest.mark.integration
def test_a_reviewer_finds_the_run_its_report_and_the_champion(mirrored, tmp_path):
    mirrored.promote(2)
    (port,) = free_ports(1)
    command = ["vestige", "ui", f"--port={port}", "--store", mirrored.store.address]
    server = Server(command, port, tmp_path / "ui", lambda: answers(port, "/health"))
    with chromium(tmp_path / "browser") as browser, server:
        browser.open(re.search(rf"{re.escape(server.url)}/\S+", server.log.read_text())[0])
        browser.find("//a[starts-with(., 'v3 ')]")
        assert {f"v1 {A}", f"v2 {B}", f"v3 {C}"} <= set(browser.text().splitlines())

        browser.click("//a[starts-with(., 'v3 ')]")
        browser.open(browser.run("return arguments[0].href", browser.find(REPORT_LINK)))
        browser.enter_frame()
        browser.find("//h1")
        assert f"Version 3: {C} arrives" in browser.text()
        assert mirrored.store.state().receipts[2].digest in browser.text()
        assert browser.run("return document.images.length") == 0

        browser.send("/frame", id=None)
        browser.open(f"{server.url}/#/models/vestige")
        row = browser.find("//*[@role='row'][contains(., 'champion')]")
        assert "Version 2" in browser.run("return arguments[0].textContent", row)

        mirrored.forget(B)  # while the pages hold the database open
        assert mirrored.verify() == []


def test_an_empty_store_has_nothing_to_show(tmp_path, capsys):
    Vestige.init(tmp_path / "store", "classification")
    assert main(["ui", "--port=0", "--store", str(tmp_path / "store")]) == 1
    assert "Run `vestige learn` first" in capsys.readouterr().err


@pytest.mark.integration
def test_with_a_server_it_gives_the_address_of_the_runs(learned, mlflow_server, capsys):
    assert main(["ui", "--store", learned.store.address]) == 0
    assert f"runs are at {mlflow_server}/#/experiments/" in capsys.readouterr().out

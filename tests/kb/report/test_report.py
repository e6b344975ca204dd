"""The report in a real browser."""

import pytest
from helpers.browsers import MARKUP
from helpers.homes import NIGHT
from helpers.routines import routine, without
from playwright.sync_api import expect

import kb


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test if it logs an error or asks for anything but itself."""
    page = browser.new_page(viewport={"width": 1300, "height": 900})
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.endswith(".html") or trouble.append(request.url))

    def visit(path):
        page.goto(path.as_uri())
        expect(page.locator("#viewed")).not_to_be_empty()
        return page

    yield visit
    page.close()
    assert not trouble


def test_reasons_on_click_and_zoom(workspace, write, visit):
    workspace.ingest(write(NIGHT))
    page = visit(workspace.report())
    expect(page.locator("#viewed")).to_contain_text("2 Mar 2024, 00:00 to")
    page.click("#lanes", position={"x": 250, "y": 40})
    expect(page.locator("#reasons")).to_contain_text("bed occupied")
    expect(page.locator("#reasons h3").first).to_have_text("Sleeping degree 0.80, the best of")
    page.keyboard.press("n")
    page.click("text=3 hours")
    expect(page.locator("#reasons b")).to_have_text("Toileting")
    expect(page.locator("#viewed")).to_contain_text("01:31 to")
    expect(page.locator("#daily tr").first.locator("td")).to_have_text(["Showering", "10", "1", "07:30", "07:40", ""])


def test_markup_in_names_stays_text(workspace, write, visit):
    labels = write(f"start,end,activity\n2024-03-02 07:30,2024-03-02 07:40,{MARKUP}\n", "labels.csv")
    workspace.ingest(write(NIGHT.replace("hall motion", MARKUP)), labels)
    page = visit(workspace.report())
    expect(page.locator("#legend")).to_contain_text(MARKUP)
    expect(page.locator("#quality")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_several_homes(workspace, write, visit):
    workspace.ingest(write(NIGHT), home="first")
    workspace.ingest(write(NIGHT.replace("2024-03", "2024-05")), home="second")
    page = visit(workspace.report())
    page.select_option("#home", "second")
    expect(page.locator("#viewed")).to_contain_text("May 2024")


def test_the_demo_is_repeatable_and_says_that_it_is_simulated(tmp_path, visit):
    first, second = (kb.demo(tmp_path / name / "demo", days=3) for name in "ab")
    assert first.read_bytes() == second.read_bytes()
    expect(visit(first).locator(".tiles")).to_contain_text("simulated")


def test_a_list_that_is_cut_says_so(workspace, write, visit, monkeypatch):
    monkeypatch.setattr("kb.report.page.MOST_LISTED", 2)
    months = [write(NIGHT.replace("2024-03", f"2024-0{month}"), f"{month}.csv") for month in range(3, 7)]
    workspace.ingest(*months)
    quality = visit(workspace.report()).locator("#quality")
    expect(quality).to_contain_text("Gaps without data: 3")
    expect(quality.locator("h3:has-text('Gaps') + ul li")).to_have_count(2)
    expect(quality.locator("h3:has-text('Gaps') + ul + p")).to_have_text("The first 2 of 3 are shown.")
    expect(quality.locator("h3:has-text('kept aside') + ul + p")).to_have_count(0)


def test_a_cut_list_of_sick_sensors_says_so(workspace, write, visit, monkeypatch):
    monkeypatch.setattr("kb.report.page.MOST_LISTED", 1)
    rows = without(without(routine(), "05", "2025", "toilet"), "07", "2025", "bed")
    workspace.ingest(write("time,sensor,value\n" + "".join(",".join(row) + "\n" for row in sorted(rows))))
    quality = visit(workspace.report()).locator("#quality")
    expect(quality.locator("h3:has-text('Silences') + ul li")).to_have_count(1)
    expect(quality.locator("h3:has-text('Silences') + ul + p")).to_have_text("The first 1 of 2 are shown.")


def test_each_resident_has_a_lane_of_labels(workspace, write, visit):
    rows = "".join(f"2024-03-02 00:00,2024-03-02 07:00,Sleeping,{name}\n" for name in ("R1", "R2"))
    workspace.ingest(write(NIGHT), write("start,end,activity,actor\n" + rows, "labels.csv"))
    page = visit(workspace.report())
    expect(page.locator("#source option")).to_have_text(["Recognised", "Labelled, R1", "Labelled, R2"])

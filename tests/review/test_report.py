"""The HTML report, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from executor.review import html
from executor.text import visible
from executor.transcript import events as e
from tests.review.browser import chromium
from tests.review.builders import HOSTILE, call, program, ran, saying
from tests.transcript.samples import EVERY_EVENT, write_run

TABS = ["Timeline", "Processes", "Changes", "Plans", "Connections", "Policy and sandbox"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def report(browser, cli, state_dir, tmp_path):
    """Opens the report on some runs. Any script error, and any request for anything else, fails the test."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def report(*runs):
        for events in runs:
            write_run(state_dir, events)
        cli("review", state_dir / "runs", "--format", "html", "-o", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield report
    page.close()
    assert trouble == []


def open_tab(page, name):
    tab = page.locator(".tabs a", has_text=name)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "true")


def test_untrusted_text_stays_visible_text_everywhere(report):
    page = report(saying(HOSTILE))
    for tab in [*TABS, None]:
        if tab:
            open_tab(page, tab)
        else:
            page.keyboard.press("o")
            expect(page.locator(".tiles")).to_be_visible()
        text = page.locator("main > div").last.inner_text()
        assert '</script><img src=x onerror="document.title=1"><!--\\x1b[2J' in text
        assert "\\u202eevil $style" in text
        assert visible(text) == text
        assert (page.locator("img").count(), page.title()) == (0, "Transcript review")


def test_a_reviewer_gets_from_overview_to_evidence_by_keyboard(report):
    page = report(ran("ls"), [*ran("pwd"), *ran("rm -rf .", 2)])
    expect(page.locator(".runs tbody tr").first).to_contain_text("destructive")
    page.keyboard.press("j")
    expect(page.locator(".seal")).to_contain_text("intact")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("event 6")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_contain_text("/usr/bin/rm -rf .")
    page.keyboard.press("/")
    page.keyboard.type("pwd")
    expect(page.locator(".event")).to_have_count(2)
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect(page.locator("main")).to_contain_text("No findings.")
    page.keyboard.press("o")
    page.get_by_label("Search runs").fill("wipe")
    expect(page.locator(".runs tbody tr")).to_have_count(1)


def test_each_tab_shows_its_evidence(report):
    page = report(EVERY_EVENT)
    page.get_by_label("Filter").select_option("Model messages")
    expect(page.locator(".event")).to_have_count(1)
    open_tab(page, "Changes")
    expect(page.locator(".added")).to_have_text("+CONTENT")
    open_tab(page, "Plans")
    expect(page.locator("tbody td")).to_have_text(["local_file.a", "create", "content", "allow", "local_*"])
    open_tab(page, "Connections")
    expect(page.locator("tbody td")).to_contain_text(["example.com:443", "allow", "517", "4,096"])
    open_tab(page, "Policy and sandbox")
    expect(page.locator("section")).to_contain_text(["hash ab12", 'NetworkMode: "none"', "sha256:02"])


def test_programs_form_a_tree_even_if_one_claims_to_be_its_own_parent(report):
    launches = [("make", 1, None), ("tee", 2, None), ("sh", 3, 1), ("curl", 4, 3), ("loop", 5, 5)]
    page = report([call("make | tee"), *(program(name, 1, *ids) for name, *ids in launches)])
    open_tab(page, "Processes")
    rows = [
        (row.get_attribute("aria-level"), row.locator("code").inner_text().rpartition("/")[2])
        for row in page.locator(".tree li").all()
    ]
    assert rows == [
        ("1", "make | tee"),
        ("2", "make"),
        ("3", "sh"),
        ("4", "curl"),
        ("2", "tee"),
        ("2", "loop"),
    ]


def test_a_long_run_is_drawn_in_pages_yet_searched_and_linked_whole(report):
    page = report(
        [event for n in range(3400) for event in ran("rm -rf ." if n == 3000 else f"ls dir{n}x", n + 1)]
    )
    expect(page.locator(".event")).to_have_count(200)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".event")).to_have_count(400)
    page.locator(".findings a").click()
    expect(page.locator(".target")).to_be_in_viewport()
    page.get_by_role("button", name="Show earlier").click()
    page.get_by_label("Search this run").fill("DIR3399X")
    expect(page.locator(".event")).to_have_count(2)


def test_what_does_not_fit_the_page_is_declared(report, monkeypatch):
    monkeypatch.setattr(html, "_MAX_RUN_BYTES", 1)
    page = report([e.TaskEnded("completed", "x" * 200_000, 1), *ran("ls")])
    expect(page.locator("main")).to_contain_text("100,000 characters left out")
    expect(page.locator("main")).to_contain_text("The last 3 events did not fit")


def test_a_damaged_file_has_a_page_that_says_why(report, state_dir):
    (state_dir / "runs").mkdir()
    (state_dir / "runs" / "junk.jsonl").write_text("junk\n")
    expect(report().locator(".seal")).to_contain_text("not a transcript")


def test_the_theme_follows_the_system_and_the_button(report):
    page = report(EVERY_EVENT)
    light, dark = "rgb(246, 247, 249)", "rgb(15, 18, 23)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.get_by_role("button", name="Light / dark").press("Enter")
    expect(page.locator("body")).to_have_css("background-color", light)


def test_the_overview_adds_up_a_teams_runs_and_searches_every_event(report):
    refused = e.ConnectionJudged(1, 1, "bash", "paste.example", 443, None, "deny", "", "*.example")
    places = [
        ran("ls", output="a Needle in the output"),
        [e.FileChanged(1, "a.py", "modified", "+needle")],
        [e.Message("assistant", "", "thinking of a needle")],
        [call("make"), program("cc needle.c"), refused, refused],
        ran("pwd"),
    ]
    page = report(*places)
    expect(page.locator("section", has_text="Hosts").locator("tbody td")).to_have_text(
        ["paste.example:443", "0", "2", "1"]
    )
    expect(page.locator("section", has_text="refuse most").locator("tbody td")).to_have_text(
        ["*.example", "2", "1"]
    )
    expect(page.locator(".bar span.good").last).to_be_visible()
    page.get_by_label("Search runs").fill("NEEDLE")
    expect(page.locator(".runs tbody tr")).to_have_count(4)
    page.locator(".runs .ids a").first.click()
    expect(page.locator(".target")).to_contain_text("needle")

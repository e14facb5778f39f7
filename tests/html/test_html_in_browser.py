"""The pages in headless Chromium. The `show` fixture also fails a test on any console message or request."""

import pytest
from page_samples import AWKWARD, KINDS, MARKUP, PETS, class_scores, comparison, tickets

from fourfold import evaluate

pytestmark = pytest.mark.services

PHONE = 360


def is_tidy(page):
    """No wider than the screen, and with no element that a label brought in."""
    fits = page.evaluate("document.documentElement.scrollWidth") <= PHONE
    return fits and page.locator("img, [onerror], [onload]").count() == 0


def counts(page):
    return [int(page.inner_text(f"output[name={name}]").replace(",", "")) for name in ("tp", "fn", "fp", "tn")]


def counted_by_hand(is_positive, scores, threshold):
    flagged = scores >= threshold
    return [int(((is_positive == truth) & (flagged == flag)).sum()) for truth in (1, 0) for flag in (1, 0)]


def classes(page):
    return page.locator("#classes tbody th:visible").all_inner_texts()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_report_fits_a_phone(show, kind):
    assert is_tidy(show(KINDS[kind]().html(), PHONE))


@pytest.mark.parametrize("options", [{"id": "id"}, {}, {"id": "id", "weight": "w"}], ids=str)
def test_a_comparison_fits_a_phone(show, tmp_path, options):
    page = show(comparison(tmp_path, **options)[1], PHONE)
    assert is_tidy(page)
    assert page.inner_text("h1") == f"new against old {MARKUP}"


def test_markup_stays_text(show):
    page = show(KINDS["labels"]().html())
    assert page.inner_text("h1") == MARKUP
    assert set(AWKWARD[:3]) <= set(classes(page))
    assert MARKUP in [heading.get_attribute("title") for heading in page.locator(".heat th").all()]


def test_the_policy_forbids_every_request_and_any_other_script(show):
    policy = show(KINDS["scores"]().html()).get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
    assert rules.pop("script-src").startswith("'sha256-")
    assert rules.pop("style-src") == "'unsafe-inline'"
    assert rules == dict.fromkeys(["default-src", "base-uri", "form-action"], "'none'")


def test_the_slider_shows_the_counts_at_each_threshold(show):
    page = show(evaluate(actual=[0, 0, 1, 1], score=[0.1, 0.6, 0.4, 0.9]).html())
    assert (page.inner_text("output[name=threshold]"), counts(page)) == ("0.5", [1, 1, 1, 1])
    page.press("[type=range]", "ArrowLeft")
    assert (page.inner_text("output[name=threshold]"), counts(page)) == ("0.4", [2, 0, 1, 1])
    page.press("[type=range]", "End")
    assert (page.inner_text("output[name=threshold]"), counts(page)) == ("0.9", [1, 1, 0, 2])
    assert page.locator("g:has(> .chosen) title").all_text_contents() == ["Threshold 0.9"] * 2


def test_the_slider_is_exact_for_the_chosen_class_when_scores_are_thinned(show):
    data = class_scores(3, 9_000)
    page = show(evaluate(**data).html())
    for label in (2, 0):
        page.select_option("select", str(label))
        for step in (0, 17, 40, page.get_attribute("[type=range]", "max")):
            page.fill("[type=range]", str(step))
            threshold = float(page.inner_text("output[name=threshold]"))
            assert counts(page) == counted_by_hand(data["actual"] == label, data["score"][:, label], threshold)


def test_the_class_table_sorts_both_ways_with_undefined_values_last(show):
    page = show(evaluate(**PETS).html())
    for heading, order in [
        ("Support", "eel cat dog"),
        ("Support", "dog cat eel"),
        ("Precision", "cat dog eel"),
        ("Precision", "dog cat eel"),
        ("Class", "cat dog eel"),
    ]:
        page.click(f"#classes button:text-is('{heading}')")
        assert classes(page) == order.split()


def test_a_long_table_opens_on_request(show):
    page = show(evaluate(tickets([f"c{number}" for number in range(30)]), time="ts").html())
    assert len(classes(page)) == 20
    page.click("#classes .more")
    assert len(classes(page)) == 30


def test_the_heat_map_switches_to_row_shares_even_without_scripts(show):
    page = show(evaluate(**PETS).html(), java_script_enabled=False)
    first_row = page.locator(".heat tbody tr:first-child td")
    assert first_row.all_inner_texts() == ["3", "1", ""]
    page.click("text=Row shares")
    assert first_row.all_inner_texts() == ["75%", "25%", ""]


def test_a_partial_heat_map_keeps_whole_rows(show):
    page = show(evaluate(tickets([f"c{number}" for number in range(50)], rows=1_000)).html())
    totals = [sum(map(int, row.locator("b").all_inner_texts())) for row in page.locator(".heat tbody tr").all()]
    assert totals == [1_000 // 50] * 20


def test_results_in_a_notebook_keep_to_themselves(show):
    cell = evaluate(actual=[0, 0, 1, 1], score=[0.1, 0.6, 0.4, 0.9])._repr_html_()
    notebook = show(f"<!doctype html><h1>Notebook</h1>{cell}{cell}")
    first, second = notebook.main_frame.child_frames
    first.press("[type=range]", "Home")
    assert (counts(first), counts(second)) == ([2, 0, 2, 0], [1, 1, 1, 1])
    assert notebook.evaluate("[document.styleSheets.length, document.querySelector('iframe').contentDocument]") == [
        0,
        None,
    ]

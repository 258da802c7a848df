import shutil

import pytest
from playwright.sync_api import sync_playwright

import insincere
from helpers import new_run, read, record, run, sample

MARKUP = "<img src=x onerror=alert(1)> Isn't every stupid idiot too dim and pathetic to admit it, qwzx?"


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
        browser.close()


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """The sample, a wrong label on a text with markup, and sincere questions that look rude."""
    table = sample()
    table.loc[len(table)] = ["<b>id</b>", MARKUP, 0]
    for number, text in enumerate(table.question_text[table.target == 1][:8]):
        table.loc[len(table)] = [f"elf{number}", f"Elves ask: {text}", 0]
    folder = tmp_path_factory.mktemp("report")
    table.to_csv(folder / "train.csv", index=False)
    (folder / "terms.txt").write_text("elves, elf\n<i>dwarf</i>\nwhy\nhow\nwhat\nis\nthe\na\nmy\ndo\ncan\nto")
    return folder / "train.csv"


@pytest.fixture(scope="module")
def audited(table, glove):
    out = table.with_name("out")
    return (
        new_run(table, out, vectors=glove, folds=3, identity_terms=table.with_name("terms.txt")).save()
        / "report.html"
    )


def test_the_first_screen_says_which_threshold_and_whether_it_is_biased(page, audited):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(audited.as_uri())
    for part in "#thresholds", "#audit":
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 720
    held_out = read(audited.with_name("validation.csv"))
    chosen = page.locator("#thresholds tr.chosen td").all_inner_texts()
    assert chosen[:2] == [f"{record(audited.parent)['threshold']:.3g}", f"{held_out.prediction.mean():.1%}"]
    assert page.locator("#audit td.high").first.inner_text() == "elves"
    assert page.locator("#disguises .tiles div").count() == 11
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("img[src=x], #audit i").count() == 0
    assert not any(text in page.content() for text in ["onerror", "qwzx", "Elves ask", "elf0"])


@pytest.mark.parametrize("width", [390, 768, 1024])
def test_nothing_is_cut_off_on_a_narrow_screen(page, audited, width):
    page.set_viewport_size({"width": width, "height": 720})
    page.goto(audited.as_uri())
    page.get_by_text("The other terms").click()
    spilling = """[...document.querySelectorAll("body *")].filter(one =>
        one.getBoundingClientRect().right > innerWidth
        || one.clientWidth && one.scrollWidth > one.clientWidth + 4
    ).map(one => one.outerHTML.slice(0, 80))"""
    assert page.evaluate(spilling) == []
    page.set_viewport_size({"width": 1280, "height": 720})


def test_the_threshold_table_has_round_precisions_and_the_counts_are_true(page, linear_run):
    page.goto((linear_run / "report.html").as_uri())
    assert "trained on 1,233 rows, validated on 137 others" in page.locator("h1").inner_text()
    cells = page.locator("#thresholds td:nth-child(3)").all_inner_texts()
    assert {5, 6, 7, 8, 9} <= {int(cell.split("%")[0]) // 10 for cell in cells}


def test_no_two_thresholds_in_the_table_look_alike(page, competition, tmp_path):
    page.goto((run(competition, tmp_path, threshold=0.5001) / "report.html").as_uri())
    shown = page.locator("#thresholds td:nth-child(1)").all_inner_texts()
    assert shown.count("0.5") == 1


def test_the_audit_says_when_it_could_not_be_done(page, competition, tmp_path):
    (tmp_path / "terms.txt").write_text("Zwerg, Zwerge")
    page.goto((run(competition, tmp_path, identity_terms=tmp_path / "terms.txt") / "report.html").as_uri())
    assert "could not be done" in page.locator("#audit").inner_text()
    assert page.locator("#audit table").count() == 0


def test_an_explanation_in_a_notebook_keeps_markup_as_text(page, linear_run):
    page.set_content(insincere.load(linear_run).explain(MARKUP)._repr_html_())
    assert page.locator("code").all_inner_texts() == MARKUP.split()
    assert page.locator("img").count() == 0

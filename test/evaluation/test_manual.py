import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_table_of_options_is_current():
    page = runpy.run_path(str(DOCS / "make_options.py"))["current_page"]()
    assert (DOCS / "evaluation.md").read_text() == page, "run python docs/make_options.py"
    assert "| None |" not in page, "an option has no help"

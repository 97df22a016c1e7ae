from bisector.options.reference import RENEW, page
from tests.conftest import ROOT


def test_the_page_of_options_is_up_to_date():
    assert (ROOT / "docs/reference/options.md").read_text() == page(), (
        f"docs/reference/options.md is stale. Renew it with: {RENEW}"
    )

import pytest

from phyloglot.report.verdicts import _agreement

ROW = {"languages": 16, "rho": 0.5, "p_holm": 0.01, "p_given_geography_holm": 0.02, "p_without_it": 0.01}


@pytest.mark.parametrize(
    ("change", "trust", "reason"),
    [
        ({}, "firm", "The corrected p is 0.010, on 16 languages."),
        ({"p_given_geography_holm": None, "p_without_it": None}, "firm", ""),
        ({"p_given_geography_holm": 0.2}, "tentative", "Geography alone"),
        ({"p_without_it": 0.05}, "tentative", "It rests on Yami."),
        ({"languages": 7}, "tentative", "So few languages"),
        ({"p_holm": 0.05}, "open", "does not show that they are unrelated"),
        ({"p_holm": None, "rho": None}, "open", "too few"),
    ],
)
def test_agreement_is_firm_only_if_it_passes_every_check(change, trust, reason):
    verdict = _agreement(ROW | {"rests_most_on": "Yami"} | change, "speech", "lexicon")
    assert verdict.trust == trust and reason in verdict.reason

import pytest

from alloyloop.web.display import chance, differences, ordered_like


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (
            {"guns": {"G1": {"power_w": 230, "angle": 6}, "G2": {"power_w": 9}}},
            {"guns": {"G1": {"power_w": 23, "angle": 6}}},
            [("gun G1 power, W", 230, 23), ("gun G2", {"power_w": 9}, None)],
        ),
        (
            {"entry": {"points": [{"Ti": 47}, {"Ti": 84}]}},
            {"entry": {"points": [{"Ti": 47}, {"Ti": 48}]}},
            [("point 2 Ti", 84, 48)],
        ),
        ({"tags": ["bcc"]}, {"tags": []}, [("tags", ["bcc"], [])]),
    ],
)
def test_the_history_shows_only_what_changed(before, after, found):
    assert list(differences(before, after)) == found


def test_elements_are_typed_in_the_order_that_the_film_was_shown_in():
    assert ordered_like(["Sb", "W", "Ti", "Sb"], {"Ti": 40, "Hf": 20, "Sb": 40}) == [
        "Ti",
        "Sb",
        "W",
    ]
    assert ordered_like([], {"Ti": 50, "Sb": 50}) == ["Ti", "Sb"]


def test_a_chance_is_never_shown_as_certain():
    shown = [chance(probability) for probability in (0, 0.009, 0.5, 0.99, 0.996)]
    assert shown == ["under 1%", "under 1%", "50%", "99%", "over 99%"]

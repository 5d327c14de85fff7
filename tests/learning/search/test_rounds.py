from alloyloop.learning.search import rounds
from tests.examples import chamber
from tests.learning.search.searches import add_ramp, film, picks, start, value


def test_a_round_is_worked_out_again_only_after_what_bears_on_it(lab, monkeypatch):
    suggest, calls = rounds.suggest, []

    def counted(*arguments, **named):
        calls.append(1)
        return suggest(*arguments, **named)

    monkeypatch.setattr(rounds, "suggest", counted)
    lab.post("/chambers", chamber(name="Orion"))
    lab.post("/samples", film("Ti50Sb50", value("thickness", 80)))
    campaign = start(lab, elements=["Ti", "Sb"], chamber_id=1)
    before = picks(lab, campaign)

    add_ramp(lab, 10, 20)  # of other elements
    after = picks(lab, campaign)
    assert len(calls) == 1
    assert [pick["at_percent"] for pick in after] == [pick["at_percent"] for pick in before]
    findings = lab.get(f"/campaigns/{campaign}/findings")["findings"]
    assert findings["left_out"] == {"with other elements": 2}

    for count, (path, entry) in enumerate(
        [
            (f"/recommendations/{after[0]['id']}/take", None),
            ("/samples", film("Ti30Sb70", value("thickness", 90))),
            ("/measurements/1/archive", None),
            ("/chambers/1/breaks", {}),
        ],
        start=2,
    ):
        lab.post(path, entry)
        picks(lab, campaign)
        assert len(calls) == count, path

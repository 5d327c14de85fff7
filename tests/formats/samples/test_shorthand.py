"""Logs that lean on their reader: ditto marks, cell formats, and a row for each gun."""

import datetime
import io
import zipfile

import pytest
import xlsxwriter

from alloyloop.errors import BadInput
from tests.formats.samples.test_meanings import grid, in_question
from tests.formats.samples.test_pipeline import bodies, read, stops


@pytest.mark.parametrize("mark", ['""""', "〃", "same", "Ditto"])
def test_a_ditto_mark_repeats_the_cell_above(mark):
    log = f"sample,substrate,Nb (W)\nA,Si,30\nB,{mark},{mark}\nC,{mark},40"
    runs = [body["deposition"] for body in bodies(log)]
    assert [run["conditions"]["substrate"] for run in runs] == ["Si"] * 3
    assert [run["guns"]["Nb"]["power_w"] for run in runs] == [30, 30, 40]
    (problem,) = stops(f"sample,substrate,Nb (W)\nA,{mark},30")
    assert (problem.row, problem.column) == (2, "substrate")


def test_a_name_holds_for_the_points_that_count_on_from_it():
    log = "sample,point,Nb (at%),Zr (at%)\nA,1,50,50\n,2,52,48\nB,1,70,30\n,{},72,28"
    assert [len(b["measurements"][0]["points"]) for b in bodies(log.format(2))] == [2, 2]
    assert [problem.row for problem in stops(log.format(1))] == [5]


def test_rows_of_one_layer_are_guns_that_ran_together():
    (body,) = bodies("sample,layer,target,power (W)\nA,1,Nb,30\nA,1,Zr,50")
    assert body["layers"][0]["guns"] == {"Nb": {"power_w": 30}, "Zr": {"power_w": 50}}
    assert stops("sample,layer,target,power (W)\nA,1,Nb,30\nA,1,Nb,50")
    (problem,) = stops("sample,target,power (W)\nA,Nb,30\nA,Zr,50")
    assert "“layer” column" in problem.message


def test_a_status_marks_the_runs_that_failed():
    found = bodies("sample,Nb (W),status\nA,30,ok\nB,30,FAILED - arcing")
    assert [body.get("failed") for body in found] == [None, True]


@pytest.mark.parametrize("heading", ["Zr (at%)", "Zr nominal (at%)"])
def test_one_elements_share_is_not_a_pure_film(heading):
    (problem,) = stops(f"sample,{heading}\nA,20\nB,35")
    assert problem.column == heading
    assert not stops(f"sample,{heading}\nA,99.2")


def test_words_and_digits_in_a_cells_format_count():
    book = grid(
        ["sample", "thickness (nm)"],
        [(1.1, "0.00"), (500, '0" Å"')],
        [(7, '"S-"000'), (1.26, "0.0")],
    )
    found = [(body["name"], body["measurements"][0]["value"]) for body in bodies(book)]
    assert found == [("1.10", 50), ("S-007", 1.26)]


def test_hours_and_minutes_under_a_heading_of_minutes_are_not_guessed():
    def log(heading, *time):
        return grid(["sample", "Nb (W)", heading], ["A", 30, (datetime.time(*time), "h:mm")])

    assert "hours and minutes" in stops(log("duration (min)", 12, 30))[0].message
    for book, minutes in (log("duration (min)", 0, 30), 30), (log("duration", 1, 30), 90):
        assert bodies(book)[0]["deposition"]["conditions"] == {"duration_min": minutes}


def test_a_row_that_is_struck_out_is_not_stored():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["sample", "formula"])
        sheet.write_row(1, 0, ["A", "NbZr"])
        sheet.write_row(2, 0, ["B", "NbZr"], book.add_format({"font_strikeout": True}))
    assert [problem.row for problem in stops(file.getvalue())] == [3]


def with_hidden(rows=(), columns=()):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["sample", "thickness (nm)", "formula"])
        for at, name in enumerate("ABC", 1):
            sheet.write_row(at, 0, [name, 50, "NbZr"])
        for at in rows:
            sheet.set_row(at, options={"hidden": True})
        for at in columns:
            sheet.set_column(at, at, options={"hidden": True})
    return file.getvalue()


def test_hidden_rows_and_columns_are_asked_about():
    book = with_hidden(rows=[2], columns=[1])
    (question,) = stops(book)
    assert (question.option, "row 3, and column B" in question.message) == ("hidden", True)
    for answer, expected in ("read", {"A": 1, "B": 1, "C": 1}), ("skip", {"A": 0, "C": 0}):
        found = bodies(book, hidden=answer)
        assert {body["name"]: len(body["measurements"]) for body in found} == expected
    assert len(bodies(with_hidden(rows=[9], columns=[9]))) == 3  # they are empty


def test_a_formula_with_no_result_is_not_an_empty_cell():
    saved = zipfile.ZipFile(io.BytesIO(grid(["sample", "thickness (nm)"], ["A", "=5*10"])))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as scripted:
        for name in saved.namelist():
            scripted.writestr(name, saved.read(name).replace(b"</f><v>0</v>", b"</f><v></v>"))
    with pytest.raises(BadInput, match="B2"):
        read(file.getvalue())


@pytest.mark.parametrize(
    ("table", "asked"),
    [
        ("sample,direction,thickness (nm)\nA,along,50\nA,across,60", ["direction"]),
        ("sample,Nb (at%),Zr (at%),type\nA,50,50,nominal\nA,46,54,measured", ["type"]),
        ("sample,Nb (W),annealed,temperature (°C)\nA,30,yes,600", ["annealed"]),
        ("sample,Nb (W),gas\nA,30,Ar+N2", ["gas"]),
        ("sample,Nb (W),Nb shutter\nA,30,closed", ["Nb shutter"]),
        ("sample,position,thickness (nm)\nA,centre,50\nA,edge,60", []),
        ("sample,project,thickness (nm)\nA,one,50\nB,two,60", []),
    ],
)
def test_unread_words_are_a_question_when_they_change_what_a_row_means(table, asked):
    assert in_question(table) == asked
    assert not stops(table, skip_unknown=True)


def test_a_system_is_not_an_equiatomic_alloy():
    (body,) = bodies("sample,alloy,Nb (at%),Zr (at%)\nA,Nb-Zr,80,20")
    assert "nominal_at_percent" not in body
    assert [problem.row for problem in stops("sample,alloy\nA,Nb-Zr\nB,Nb80Zr20")] == [2]

import io

import pytest
import xlsxwriter

from alloyloop.errors import BadInput
from alloyloop.formats.xrd import read_scans
from alloyloop.formats.xrd.positions import match_files, read_positions
from tests.needs import shared_data

PLACES = [(-1.5, 0), (0, 3), (1.5, 6)]


@pytest.mark.parametrize(
    "table",
    [
        "spot,x_mm,y_mm,Y\n1,-1.5,0,40\n2,0,3,41\n3,1.5,6,42",
        "spot,x,y\n,cm,cm\n1,-0.15,0\n2,0,0.3\n3,0.15,0.6",
        "Wafer 9\n\nY;Spot No.;X (cm);Y (cm)\n40;001;-0,15;0\n41;002;0;0,3\n\n42;003;0,15;0,6",
        "file\tx (µm)\ty (µm)\nW2_t30_0001_1D.csv\t-1500\t0\nw2_t30_0002_1d\t0\t3000\n"
        "C:\\data\\W2_t30_0003_1D.csv\t1500\t6000",
    ],
)
def test_files_find_their_places(table):
    names = [f"scans/W2_t30_{spot:04d}_1D.csv" for spot in (3, 1, 4, 2)]
    found = match_files(names, read_positions(table.encode()))
    assert found == [PLACES[2], PLACES[0], None, PLACES[1]]


def test_a_table_without_spots_needs_a_pattern_for_each_row():
    table = read_positions(b"x,y\n-1.5,0\n0,3\n1.5,6")
    assert match_files(["a_1.xy", "a_2.xy", "a_3.xy"], table) == PLACES
    with pytest.raises(BadInput, match="numbered from 1 to 3"):
        match_files(["a_0.xy", "a_1.xy", "a_2.xy"], table)


def test_the_beamlines_own_table():
    data = shared_data("instrument-files/composition/beamline_master_CoVZr-9.csv").read_bytes()
    table = read_positions(data)
    assert match_files([f"S9_24x24_t30_000{n}_1D.csv" for n in (1, 2, 3)], table) == [
        None,
        (-12, -33),
        (-9, -33),
    ]
    assert {e: counts[0] for e, counts in table.fluorescence.items()} == {"V": 6041, "Co": 9420}


def test_two_changing_numbers_are_not_guessed_between():
    positions = read_positions(b"spot,x,y\n1,0,0\n2,3,0")
    with pytest.raises(BadInput, match="More than one number"):
        match_files(["row1_col2.xy", "row2_col1.xy"], positions)


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("spot,x\n1,2", "needs the columns"),
        ("spot,x,y\n1,0,0\n1,3,0", "Row 3: “1” already"),
        ("spot,x,y\n1,0", "Row 2"),
        ("spot,x,y\n1,12000,0", "Give the unit"),
    ],
)
def test_bad_tables_name_the_cause(table, says):
    with pytest.raises(BadInput, match=says) as error:
        read_positions(table.encode())
    assert error.value.field == "positions"


@pytest.mark.parametrize("hidden", ["row 3", "column B"])
def test_hidden_positions_and_points_are_not_read_without_a_word(hidden):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["spot", "x_mm", "y_mm"])
        for at in range(1, 100):
            sheet.write_row(at, 0, [at, at, at])
        if hidden == "row 3":
            sheet.set_row(2, options={"hidden": True})
        else:
            sheet.set_column(1, 1, options={"hidden": True})
    for read in read_positions, lambda data: read_scans("scan.xlsx", data):
        with pytest.raises(BadInput, match=f"hides {hidden}"):
            read(file.getvalue())

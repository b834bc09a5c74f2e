import re
import shutil
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HEAD = "prompts: ['{{ q }}']\nproviders: [echo]\n"
SAVED_BY_LIBREOFFICE = Path(__file__).with_name("fixtures")


def save(*sheets, **settings):
    """Each sheet is a list of rows. A cell is a value, or a value and its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for key, value in settings.items():
        setattr(book, key, value)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(line, column, value).number_format = code
    book.save("t.xlsx")


SHOWN = [
    (2134, "00000", "02134"),
    (0.15, "0%", "15%"),
    (-1000, '"$"#,##0', "-$1,000"),
    (2.675, "0.00", "2.68"),
    (-1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(1,234.50)"),
    (19.5, "#,##0.00\\ [$€-1]", "19.50 €"),
    (5551234567, "(000) 000-0000", "(555) 123-4567"),
    (12345, "0.00E+00", "1.23E+04"),
    (0.00001, "General", "0.00001"),
    ("7", '"No. "@', "No. 7"),
    (False, "General", "FALSE"),
    (date(2024, 1, 2), "dddd, mmmm d, yyyy", "Tuesday, January 2, 2024"),
    (datetime(2024, 1, 2, 17, 5), "dd/mm/yy h:mm AM/PM", "02/01/24 5:05 PM"),
    (time(9, 5), "h:mm", "9:05"),
    (timedelta(hours=30, seconds=5), "[h]:mm:ss", "30:00:05"),
]


@pytest.mark.parametrize("settings", [{}, {"epoch": CALENDAR_MAC_1904}])
def test_cells_read_as_they_are_shown(asked, settings):
    save([["q"], *([(value, code)] for value, code, _ in SHOWN)], **settings)
    assert asked(HEAD + "tests: t.xlsx") == [text for *_, text in SHOWN]


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("#N/A", "shows the error #N/A"),
        ("=1+1", "has a formula whose result was not saved"),
        ((0.5, "# ?/?"), "has the format # ?/?"),
        ((date(2024, 1, 2), "mm-dd-yy"), "is a date or time that may be shown differently"),
        (4111111111111111, "has more digits than a spreadsheet keeps"),
    ],
)
def test_a_doubtful_cell_is_named(mistake, cell, said):
    save([[None, "q"], [None, "a"], [None, cell]])
    assert f"t.xlsx#S1:3: the cell B3 {said}" in mistake(HEAD + "tests: t.xlsx")


def test_a_column_that_nothing_reads_stops_nothing(load):
    save([["q", "added", "note"], ["a", (date(2024, 1, 2), "mm-dd-yy"), "#N/A"]])
    (test,) = load(HEAD + "tests: t.xlsx").tests
    assert test.vars == {"q": "a", "added": "2024-01-02", "note": "#N/A"}


@pytest.mark.parametrize("name", ["book.xlsx", "book.xls", "book.ods"])
def test_each_kind_of_workbook(load, mistake, name):
    shutil.copy(SAVED_BY_LIBREOFFICE / name, name)
    rows = [test.vars for test in load(HEAD + f"tests: {name}").tests]
    assert [row["q"] for row in rows] == [
        *("02134", "15%", "$1,000", "02/01/2024", "09:05", "TRUE", "2.0", "a  b\nc", "second")
    ]
    assert [row["topic"] for row in rows[:3]] == ["tea", "tea", ""]
    assert "#Broken:2: the cell B2 shows the error" in mistake(HEAD + f"tests: {name}#Broken")
    Path(name).write_bytes(Path(name).read_bytes()[:900])
    assert f"cannot read {name} as a spreadsheet" in mistake(HEAD + f"tests: {name}")


def test_sheets_that_differ_must_be_named(mistake):
    save([["q", "r"], ["a", "b"]], [["q"], ["c"]])
    suite = "prompts: ['{{ q }}{{ r }}']\nproviders: [echo]\ntests: t.xlsx"
    assert "the sheets 'S1' and 'S2' of t.xlsx have different columns" in mistake(suite)


def test_a_mistake_names_its_sheet(mistake):
    save([["q"], ["a"]], [["q", "__expected"], ["b", "contians: b"]])
    assert "t.xlsx#S2:2: unknown check type" in mistake(HEAD + "tests: t.xlsx")


def test_the_zero_of_a_formula_that_was_never_worked_out(mistake, asked):
    save([["q"], ["=6*7"]])
    with ZipFile("t.xlsx") as book:
        parts = {
            name: re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", book.read(name))
            for name in book.namelist()
        }

    def write_with(flag):
        with ZipFile("t.xlsx", "w") as book:
            for name, content in parts.items():
                book.writestr(name, content.replace(b'fullCalcOnLoad="1"', flag))

    write_with(b'fullCalcOnLoad="1"')
    assert "was not saved" in mistake(HEAD + "tests: t.xlsx")
    write_with(b"")
    assert asked(HEAD + "tests: t.xlsx") == ["0"]


def test_only_a_sheet_that_is_named_for_notes_is_left_out(asked, mistake):
    def with_second_sheet(name):
        save([["q", "r"], ["a", "b"]], [["Owner", "Ann"], ["Version", "2"], ["Team", "Help"]])
        book = openpyxl.load_workbook("t.xlsx")
        book["S2"].title = name
        book.save("t.xlsx")
        return "prompts: ['{{ q }}{{ r }}']\nproviders: [echo]\ntests: t.xlsx"

    for name in ("Overview", "Release notes", "Change_Log", "Project info"):
        assert asked(with_second_sheet(name)) == ["ab"]
    for name in ("Coverage", "Summary tasks"):
        assert "name each sheet that holds tests" in mistake(with_second_sheet(name))

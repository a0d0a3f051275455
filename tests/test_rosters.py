"""Class lists as people bring them, and the ids that folders get from them."""

import datetime
import io

import openpyxl
import pytest
from downloading import packed, unpacked
from memclinic.errors import UnusableInput
from memclinic.grading import roster
from memclinic.grading.roster import Person

TABLE = "Student ID,Last name,First name,Email\n007,Müller,Zoë,z@example.org\n"
HEADER, ZOE = (line.split(",") for line in TABLE.splitlines())


def workbook(formats=(), hidden=(), **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for place, style in dict(formats).items():
            sheet[place].number_format = style
    book.save(content)
    return content.getvalue()


def altered(content, old, new):
    return packed({name: part.replace(old, new) for name, part in unpacked(content).items()})


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "class").write_bytes(content.encode() if isinstance(content, str) else content)
        return roster.read(tmp_path / "class")

    return read


SAVED = {
    "plain": TABLE,
    "semicolons": TABLE.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs": TABLE.replace(",", "\t").encode("utf-16"),
    "windows": TABLE.replace("\n", "\r").encode("cp1252"),
    "titles": f"Class list,,,\nSection,A,,\n,,,\n{TABLE},,,\n",
    "excel": f"sep=;\n{TABLE.replace(',', ' ; ')}".replace("007", '="007"'),
    "macos": TABLE.replace("ë", "e\u0308").replace("ü", "u\u0308"),
    "fence": f"Here is the list:\n\n```csv\n{TABLE}```\nThanks\n",
    "web page": "ID,Name,Email\n007,Zoë\xa0Müller\0,z@example.org",
    "a fence in a cell": f'{",".join(HEADER)},Online text\n{",".join(ZOE)},"\n```\n{"x" * 200_000}\n```\n"',
    "half a fence": f"{TABLE}```",
    "markdown": f"| {' | '.join(HEADER)} |\n|---|:---|---|---|\n| {' | '.join(ZOE)} |\n",
    "xlsx": workbook(a=[HEADER, ZOE]),
    "number": workbook({"A4": "000"}, a=[["Class list"], [], HEADER, [7.0, *ZOE[1:], None, "a note"]]),
    "sheets": workbook(
        hidden=["old"], notes=[["Name"], ["Our room"]], old=[HEADER, ["1", "Gone", "Al", "a@example.org"]],
        marks=[["Email", "Quiz"], [ZOE[3], 3]], people=[HEADER, ZOE],
    ),
    "wrong dimensions": altered(workbook(a=[HEADER, ZOE]), b'ref="A1:D2"', b'ref="A1"'),
}  # fmt: skip


@pytest.mark.parametrize("form", SAVED)
def test_rosters_as_people_save_them(read, form):
    (person,) = read(SAVED[form])
    assert (person.id, person.name, person.email) == ("007", "Zoë Müller", "z@example.org")


def test_a_list_of_one_column_in_a_fence_gains_no_student(read):
    assert [person.id for person in read("```csv\nUsername\nann\nbob\n```\n")] == ["ann", "bob"]


def test_a_sheet_for_each_section(read):
    content = workbook(a=[["ID"], [123456789012345]], b=[["Section B"], ["ID"], [12]])
    assert [person.id for person in read(content)] == ["123456789012345", "12"]


REFUSED = {
    "no header": "a,b\n1,2\n",
    "line 3: another student": TABLE + "007,Other,One,o@example.org\n",
    "line 2: an ID was rounded": TABLE.replace("007", "1.23E+11"),
    "'../x' cannot be an ID": TABLE.replace("007", "../x"),
    "'#N/A' cannot be an ID": TABLE.replace("007", "#N/A"),
    "line 3: '1 student in all' cannot be": TABLE + "1 student in all,,,\n",
    "'Total' cannot be": TABLE + "Total,,,1\n",
    "after line 1 never ends": 'ID,Notes\n1,"late\n2,\n',
    "Check its quotes": TABLE.replace("Zoë", '"Zoë') + "8,Lee,Ann,a@example.org\n",
    "not an .xlsx workbook": "PK\x03\x04",
    "or is damaged": altered(SAVED["xlsx"], b"<sheetData>", b"<sheetData"),
    ".xls workbook": b"\xd0\xcf\x11\xe0",
    "sheet 'a', row 2: an ID was rounded": workbook(a=[["ID"], [1234567890123456]]),
    "turned into a date": workbook(a=[["ID"], [datetime.date(2021, 4, 1)]]),
    "unpacks to over": altered(SAVED["xlsx"], b"<sheetData>", b"<sheetData>" + b" " * 2**25),
    "50,000 rows": altered(SAVED["xlsx"], b'<row r="2"', b'<row r="99999999999"'),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_roster_that_cannot_be_trusted_is_refused(read, words):
    with pytest.raises(UnusableInput, match=words):
        read(REFUSED[words])


def test_ids_that_no_folder_can_have_stay_apart(read):
    given = [
        "2021/0457",
        "2021-0457",
        "2021\\0457",
        "o'brien",
        "o’brien",
        "o-brien",
        "ü" * 99 + "/",
    ]
    people = read("ID\n" + "\n".join(given))
    assert [person.given_id for person in people] == given
    assert len({person.id for person in people}) == len(given)
    assert people[0].id.startswith("2021-0457~") and people[1].id == "2021-0457"
    assert roster.merge(people, people[::-1]) == people


def test_a_student_from_before_the_roster_keeps_their_folder(read):
    (person,) = roster.merge([Person("o-brien")], read("Username,Name\no'brien,Pat O'Brien\n"))
    assert (person.id, person.given_id, person.last) == ("o-brien", "o'brien", "O'Brien")
    both = roster.merge([Person("o-brien")], read("Username\no'brien\no-brien\n"))
    assert {person.given_id for person in both} == {"o'brien", "o-brien"}


@pytest.mark.parametrize("points", ["    Points Possible,,,,,,10\n", ""])
def test_canvas_with_split_names(read, points):
    header = (
        "LastName,FirstName,ID,SIS User ID,SIS Login ID,Section,Quiz (7)\n,,,,,,Manual Posting\n"
    )
    (person,) = read(f"{header}{points}Müller,Zoë,11,2021/0457,zm,A,3\n")
    assert (person.id, person.canvas, person.name) == ("11", "11", "Zoë Müller")


def test_one_students_number_in_canvas_is_anothers_in_the_registry(read):
    known = read("Student,ID,SIS User ID,SIS Login ID,Section\nA,11,12,a,X\nB,12,11,b,X\n")
    groups = read("name,canvas_user_id,user_id,login_id,group_name\nA,11,12,a,One\nB,12,11,b,Two\n")
    assert [(p.id, p.group) for p in roster.merge(known, groups)] == [("11", "One"), ("12", "Two")]

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from core.errors import ChinwagError
from training.readers import ReadOptions, read_headlines

PAIRS = [["Hi, you", "Hello"], ["How many?", "42"]]


def spreadsheet(*rows, second_sheet=()):
    workbook, file = Workbook(), io.BytesIO()
    for sheet, content in ((workbook.active, rows), (workbook.create_sheet(), second_sheet)):
        for row in content:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "Hi, you\tHello\nHow many?\t42\n",
        "Hi, you\t\tHello\t\nHow many?    42\n",
        "Hi,  you    Hello\nHow many?  42\n",
        "Hi, you;Hello\nHow many?;42\n",
        '"Hi, you", Hello\nHow many?, 42\n',
        '"Hi,\nyou",Hello\nHow many?,42\n',
        'Our pairs\n\nQuestion,Answer\n"Hi, you",Hello\n,\nQuestion,Answer\nHow many?,42\n',
        "sep=;\nFrage;Antwort\nHi, you;Hello\nHow many?;42\n",
        "Reply\tid\tUser Input\nHello\t1\tHi, you\n42\t2\tHow many?\n",
        "0\tHi, you\tHello\n1\tHow many?\t42\n",
        spreadsheet(
            ["Our pairs"], [None, "message", "reply"], [None, *PAIRS[0]], [], [3, *PAIRS[1]]
        ),
        spreadsheet(["Hi,_x000D_\nyou", "Hello"], ["How many?", 42]),
        spreadsheet(
            ["message", "reply"], PAIRS[0], second_sheet=[["answer", "question"], PAIRS[1][::-1]]
        ),
        "Hi, you => Hello\nHow many? -> 42\n",
        "| message | reply |\n|---|:-:|\n| Hi, you | Hello |\n| How many? | 42 |\n",
        "# Mine, from Monday\nHi, you;Hello\n# Sums; more to come\nHow many?;42\n",
        "User says;Expected response (short)\n\x1b[32mHi, you\x1b[0m;Hello\nHow many?;42\n",
        'instruction,input,output\n"Hi,",you,Hello\nHow many?,,42\n',
    ],
    ids=range(18),
)
def test_two_columns_are_found_in_any_layout(read, content):
    assert read(content) == PAIRS


def test_stray_quotes_are_text_and_swallow_no_rows(read):
    assert read('"Hi\tHello\n"Yes" he said\tNo\nHeight?\t5 feet 2"\n') == [
        ['"Hi', "Hello"],
        ['"Yes" he said', "No"],
        ["Height?", '5 feet 2"'],
    ]


def test_each_skipped_row_is_counted_with_its_reason_and_line(read, tally):
    assert len(read("a\tb\n\nlonely\nc\td\te\nf\tg\n")) == 2
    report = "\n".join(tally.lines())
    assert "Read 5 rows" in report
    assert "1: blank row" in report
    assert "without both a message and a reply" in report and "line 3)" in report
    assert "too many columns" in report and "line 4)" in report


def test_an_unquoted_comma_never_cuts_a_reply_short(read, tally):
    assert read("message,reply\nhi,well, hello\nbye,ciao\n") == [["bye", "ciao"]]
    assert tally.skipped == {"row with too many columns": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a,b;c\nd,e;f\n", "either semicolons or commas"), ("a\tb\tc\nd\te\tf\n", "has 3 columns")],
)
def test_an_ambiguous_table_names_the_line_and_cause(read, content, cause):
    with pytest.raises(ChinwagError, match=f"data, line 1.*{cause}"):
        read(content)


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    pairs=st.lists(st.tuples(*[st.text('xy你é ,;"\n', max_size=12)] * 2), max_size=8),
    separator=st.sampled_from("\t,;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_spreadsheet_writes_comes_back(read, pairs, separator, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("message", "reply"), *pairs])
    tidied = [[" ".join(cell.split()) for cell in pair] for pair in pairs]
    assert read(file.getvalue()) == [pair for pair in tidied if all(pair)]


HEADLINES = ["Rain, at Last", '"No" Wins']


@pytest.mark.parametrize(
    "content",
    [
        'Rain,  at Last\n\n"No" Wins\n',
        'id,Headline\n1,"Rain, at Last"\n2,Unknown\n3,\n4,"""No"" Wins"\n',
        'Headlines\nTITLE;year\nRain, at Last;2020\n"No" Wins;2021\n',
        'headline\nRain, at Last\n"""No"" Wins"\n',
        'title\theadline\nDr\tRain, at Last\nMs\t"No" Wins\n',
        '{"text": "Rain, at Last"}\n{"Title": "\\"No\\" Wins"}\n',
        spreadsheet(["Title", "Year"], [HEADLINES[0], 2020], [HEADLINES[1], 2021]),
    ],
    ids=range(7),
)
def test_headlines_are_lines_or_a_column(save, tally, content):
    assert list(read_headlines([save(content)], tally)) == HEADLINES


def test_another_column_must_be_named(save, tally):
    path = save("id,kop\n1,Eindelijk regen\n2,Nee wint\n")
    with pytest.raises(ChinwagError, match=r"id \| kop.*--column"):
        list(read_headlines([path], tally))
    assert next(read_headlines([path], tally, ReadOptions(column="KOP"))) == "Eindelijk regen"


def test_a_folder_of_articles_leaves_out_its_comments(save, tally, tmp_path):
    save("headline,byline\nRain at Last,Desk\nUnknown,Desk\n", "ArticlesMay.csv")
    save("commentBody\nWell said\n", "CommentsMay.csv")
    assert list(read_headlines([tmp_path], tally)) == ["Rain at Last"]
    assert tally.skipped == {"headline is 'Unknown'": 1, "file without a headline column": 1}

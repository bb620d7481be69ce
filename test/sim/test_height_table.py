import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from understudy.errors import UnderstudyError
from understudy.tasks.stepfield.sim.table import read_heights

CLEAN = "4.5,9,18,27,36,0\n9,9,9,4.5,4.5,18\n"
# The bottom line comes first, and each line is read from the robot's right.
HEIGHTS = np.array([[18, 4.5, 4.5, 9, 9, 9], [0, 36, 27, 18, 9, 4.5]]) / 100
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(folder, content):
    path = folder / "pâté de bois.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_heights(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("4.5", '"4,5"'),
        EUROPEAN,
        EUROPEAN.replace(";", "\t"),
        "Arena 2; heights, in cm\n;;;;;\n" + EUROPEAN + "\n\n",
        "Field,2005,,,,\nA,B,C,D,E,F\n" + CLEAN.replace("\n", "\n\n"),
        "2005\n" + CLEAN + "# rebuilt in May\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, text):
    assert np.array_equal(read(tmp_path, text), HEIGHTS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no heights found"),
        (CLEAN.replace("27", "2 7"), "line 1, column 4: '2 7'"),
        (CLEAN.replace("27", ""), "line 1, column 4: ''"),
        (CLEAN.replace("27", "-27"), "line 1, column 4: '-27'"),
        (CLEAN.replace("27", "270"), "line 1, column 4: '270'"),
        (CLEAN.replace("27", "nan"), "line 1, column 4: 'nan'"),
        ("4.5,x,x,x,x,9\n" + CLEAN, "line 1, column 2: 'x'"),
        ("9cm,9cm,9cm,9cm,9cm,9cm\n" + CLEAN, "line 1, column 1: '9cm'"),
        ("#N/A,9,9,9,9,9\n" + CLEAN, "line 1, column 1: '#N/A'"),
        ("9,9,9\n" + CLEAN, "line 1"),
        (CLEAN + "total,1,2,3,4,5\n", "line 3, column 1: 'total'"),
        (CLEAN.replace(".", ","), "line 2 has 8 heights, but line 1 has 7.*semicolons"),
        ("1,2,3,4,5,6\n" + CLEAN, "line 1 .* column numbers"),
        ("1,9,9,9,9,9,9\n2,9,9,9,9,9,9\n3,9,9,9,9,9,9\n", "first column .* row numbers"),
        ("0.09,0.18,0.09,0.09,0.09,0.09", "cm, not metres"),
        ("9,9,9,9,9", "6 to 33 posts"),
        (CLEAN * 56, "up to 110 rows"),
        (CLEAN * 30_000, "past the limit"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_doubtful_table_is_refused_with_its_file_and_cause(tmp_path, content, message):
    with pytest.raises(UnderstudyError, match=f"pâté de bois.csv: .*{message}"):
        read(tmp_path, content)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    arrays(int, st.tuples(st.integers(1, 8), st.integers(6, 12)), elements=st.integers(1, 8)),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", ".")]),
)
def test_any_written_table_reads_back(tmp_path_factory, halves, marks):
    separator, point = marks
    lines = [separator.join(f"{4.5 * n:g}".replace(".", point) for n in row) for row in halves]
    heights = read(tmp_path_factory.mktemp("table"), "\n".join(lines))
    assert np.allclose(heights[::-1, ::-1], 0.045 * halves)

"""CSV files as people save them."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdskf_ros.core import InputError, TrackerConfig
from mdskf_ros.offline.beacons import read_beacons, write_beacons
from mdskf_ros.offline.range_table import RangeTable, open_ranges, read_ranges
from mdskf_ros.offline.track_file import Track, read_track
from mdskf_ros.offline.truth import read_truth

HEADER = "time,source,target,range\n"
ROWS = ["0.5,0123,NA,3.25", "1.5,0123,Küche,4.5", "2.5,0E15,NA,1208.125"]
CLEAN = HEADER + "\n".join(ROWS) + "\n"
LINKS = [(0.5, "0123", "NA", 3.25), (1.5, "0123", "Küche", 4.5), (2.5, "0E15", "NA", 1208.125)]


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "decimal commas in one column": CLEAN.replace(",", ";").replace("3.", "3,").replace("4.", "4,").replace("8.", "8,"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace(HEADER, "Time,SOURCE, Target ,Range\n"),
    "units in the header": CLEAN.replace(HEADER, "time (s),source,target,range [m]\n"),
    "numpy's header": "# " + CLEAN,
    "column order": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "extra column": each_line(lambda line: '"note, long",' + line),
    "trailing separator": each_line(lambda line: line + ","),
    "spaces": each_line(lambda line: line.replace(",", " , ") + " "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Hall "B; time and range\nsep=,\n\n' + CLEAN,
    "unsorted": HEADER + "\n".join(reversed(ROWS)),
}

REFUSED = {
    "time,source,range\n0,A,1\n": "line 1: no column named target",
    "": "line 1: no header",
    HEADER: "no ranges",
    "time,source,target,range,Range\n0,A,B,1,2\n": "line 1: two columns are named range",
    "title\ntime,source,target,range (mm)\n0,A,B,1\n": "line 2: range is in mm",
    HEADER + "0,A,B,3,25\n": "line 2: more cells.*name missing.*decimal comma",
    HEADER + "0,5,A,B,3,25\n": "line 2: more cells",
    HEADER + "0,A,B,3\n0,5,A,B,3,25\n": "line 3: more cells",
    HEADER + "0,A,B,3\n\n1,A,B,3 m\n": "line 4: range '3 m' is not a plain number",
    HEADER + "0,A,B,True\n": "line 2: range 'True'",
    HEADER + "0,A,B,1_0\n": "line 2: range '1_0'",
    HEADER + '0,A,B,"1,234"\n': "line 2: range '1,234' could be a decimal or thousands",
    "time;source;target;range\n0;A;B;1.234\n1;A;B;2,5\n": "line 3: .*one decimal mark",
    "time;source;target;range\n0,5;A;B;1.234\n": "line 2: .*one decimal mark",
    "time;source;target;range\n0.5;A;B;1,234\n": "line 2: .*a decimal or thousands",
    HEADER + "0,A,B,1\n1,A,B,2\0\0": "line 3: a zero byte",
    HEADER + "0,A,B,1\n1,A\n": "line 3: target is empty",
    HEADER + ",A,B,1\n": "line 2: time has no value",
    HEADER + "1700000000000,A,B,1\n": "line 2: time .* must be in seconds",
    HEADER + '0,A,B,1\n1,"A,B,1\n2,A,B,1\n': "line 3: a quotation mark is never closed",
    HEADER + "0,A,B,1\n0,A,=1+1,1\n": "line 3: .*formula",
    HEADER + "0,A," + "B" * 200 + ",1\n": "line 2: .*the limit is 128",
    HEADER + "0,A,Küche,1\n0,A,Ku\u0308che,1\n": "two ways that look alike",
    "time,source,target,range,nlos\n0,A,B,1,2\n": "line 2: nlos must be",
}


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "file.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


def written(write, *arguments):
    file = io.StringIO()
    write(file, *arguments)
    return file.getvalue()


def links(table):
    return [
        (ranges.time, ranges.ids[source], ranges.ids[target], distance)
        for ranges in table
        for source, target, distance in zip(ranges.sources, ranges.targets, ranges.distances, strict=True)
    ]


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_read_as_the_clean_file(save, form):
    assert links(read_ranges(save(SAVED[form]))) == LINKS


@pytest.mark.parametrize("text", REFUSED, ids=list(REFUSED.values()))
def test_a_faulty_or_ambiguous_file_names_file_line_and_cause(save, text):
    with pytest.raises(InputError, match=r"file\.csv.*" + REFUSED[text]):
        read_ranges(save(text))


def test_a_spreadsheets_unicode_text_is_read(save):
    assert links(read_ranges(save(SAVED["tabs"], "utf-16"))) == LINKS


def test_an_id_in_an_unknown_encoding_is_refused(save):
    with pytest.raises(InputError, match=r"line 3: .*UTF-8"):
        read_ranges(save(CLEAN, "cp1252"))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.sampled_from([*',;"\n\t .-e\0#', "nan", ""])), max_size=4))
def test_a_damaged_file_raises_only_input_errors(tmp_path_factory, edits):
    text = CLEAN
    for place, new in edits:
        text = text[:place] + new + text[place + 1 :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(text.encode())
    try:
        assert len(read_ranges(path)) <= len(ROWS) + len(edits)
    except InputError as error:
        assert "damaged.csv" in str(error)
        assert "\n" not in str(error)


def test_rows_of_one_time_are_one_message_with_their_optional_columns(save):
    text = "time,source,target,range,First path,variance,rss,nlos\n"
    text += "1,A,B,1,-80,,,TRUE\n0,A,B,n/a,,,,\n1,B,C,2,−81,.5,,false\n"
    table = read_ranges(save(text))
    first, second = table
    assert np.isnan(first.distances).all()
    assert second.first_path.tolist() == [-80, -81]
    np.testing.assert_array_equal(second.variances, [np.nan, 0.5])
    np.testing.assert_array_equal(table.nlos, [np.nan, 1, 0])
    assert second.rss is None


def test_awkward_ids_and_epoch_stamps_survive_writing(save):
    table = RangeTable(('a,"b"', "c;d"), *map(np.array, ([1700000000.123456], [0], [1], [1.5])))
    assert links(read_ranges(save(written(table.write)))) == links(table)


def test_a_driver_with_a_csv_file_is_refused(save):
    with pytest.raises(InputError, match="for bags"):
        open_ranges(save(CLEAN), "tiers")


@pytest.mark.parametrize(("header", "dimensions"), [("id,x,y\n", 2), ("id,x,y,z\n", 3)])
def test_the_header_alone_gives_the_dimensions(save, header, dimensions):
    beacons = read_beacons(save(header))
    assert beacons == {}
    assert beacons.configure().dimensions == dimensions


def test_dimensions_that_contradict_the_beacons_are_refused(save):
    with pytest.raises(InputError, match="no z column"):
        read_beacons(save("id,x,y\nA,0,0\n")).configure(TrackerConfig(dimensions=3))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,0,0,1\nB,1,1,1\nA,0,2,1", "line 4: beacon 'A' has another position on line 2"),
        ("A,0,0,1\nB,1,1", "line 3: z has no value"),
        ("A,0,0,1\nB,1,1,1\nTotal,1,1,2", "line 4: .*summary row"),
    ],
)
def test_faulty_beacons_are_refused(save, rows, message):
    with pytest.raises(InputError, match=message):
        read_beacons(save("id,x,y,z\n" + rows))


def test_a_survey_may_be_given_heights_alone(save):
    np.testing.assert_array_equal(read_beacons(save("id,z\nA,2.5\n"), blanks=True)["A"], [np.nan, np.nan, 2.5])
    with pytest.raises(InputError, match="x and y"):
        read_beacons(save("id,x,why,z\nA,0,0,2.5\n"), blanks=True)


def test_utm_beacons_survive_writing(save):
    beacons = {"0123": (500000.123456, 5400000.654321), "NA": (-0.0, 1e-3)}
    assert read_beacons(save(written(write_beacons, beacons, 2, {"sd": np.array([0.1, 0.2])}))) == beacons


def test_truth_is_interpolated_across_dropouts(save):
    truth = read_truth(save("time,id,x,y\n2,A,4,2\n1,A,,\n0,A,0,0\n0,B,7,7\n"))
    found = truth.locate(("B", "A", "C"), np.array([1, 0, 2, 1]), np.array([1.0, 5, 1, 9]))
    np.testing.assert_array_equal(found, [[2, 1], [7, 7], [np.nan, np.nan], [4, 2]])


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("variances", [(1e-14, 2e-14, 1e-13), (1e-10, 100, 1e-9), (1e-5, 0.1, 0.01)])
def test_a_track_keeps_its_precision_and_stays_positive_definite(save, dimensions, variances):
    random = np.random.default_rng(0)
    turns = np.linalg.svd(random.normal(size=(50, dimensions, dimensions)))[0]
    covariances = turns * variances[:dimensions] @ turns.swapaxes(1, 2)
    times, positions = np.round(1.7e9 + random.random(50), 6), 5.4e6 + random.random((50, dimensions))
    track = Track(("0123",), times, np.zeros(50, int), positions, random.integers(1, 4, 50), covariances)
    back = read_track(save(written(track.write)))
    assert back.ids == track.ids
    np.testing.assert_array_equal(back.times, times)
    np.testing.assert_array_equal(back.status_codes, track.status_codes)
    np.testing.assert_allclose(back.positions, positions, rtol=0, atol=1e-6)
    np.testing.assert_allclose(np.linalg.eigvalsh(back.covariances), np.linalg.eigvalsh(covariances), rtol=0.1)


@pytest.mark.parametrize("name", ["height", "Height (m)", "z_m", "pos_z", "altitude"])
def test_heights_under_another_name_are_not_dropped(tmp_path, name):
    path = tmp_path / "beacons.csv"
    path.write_text(f"id,x,y,{name}\nA,1,2,3\n")
    with pytest.raises(InputError, match=r"line 1: column .* name it z"):
        read_beacons(path)
    path.write_text(f"id,x,y,{name},z\nA,1,2,3,4\n")
    assert read_beacons(path) == {"A": (1, 2, 4)}
    path.write_text("id,x,y,zone\nA,1,2,3\n")
    assert read_beacons(path) == {"A": (1, 2)}


def test_a_missing_header_is_shown_by_example(tmp_path):
    (tmp_path / "beacons.csv").write_text("id x y\nA 1 2\n")
    with pytest.raises(InputError, match="as in the line 'id,x,y'"):
        read_beacons(tmp_path / "beacons.csv")


def test_two_runs_in_one_file_are_refused_but_one_in_two_parts_is_not(tmp_path):
    def read(*parts):
        rows = (f"{time},tag,{name},{offset + time / 2}\n" for times, name, offset in parts for time in times)
        (tmp_path / "ranges.csv").write_text(HEADER + "".join(rows))
        return read_ranges(tmp_path / "ranges.csv")

    times = np.arange(30.0)
    with pytest.raises(InputError, match="line 32: time goes back by 29 s"):
        read((times, "A", 3), (times + 0.1, "A", 6))
    assert len(read((times, "A", 3), (times + 0.1, "A", 3))) == 60
    assert len(read((times, "A", 3), (times, "B", 6))) == 60
    assert len(read((times + 30, "A", 3), (times, "A", 6))) == 60

from dataclasses import replace

import numpy as np
import pytest

from mdskf_ros.core import InputError
from mdskf_ros.offline.model_file import read_error_model, write_error_model

# Users keep these files, so every release must read this one.
VERSION_1 = """\
format: mdskf-error-model
version: 1
offset: 0.5
scale: 1.1
delays:
  "0123": 0.2
lasting_share: 0.8
correlation_time: 4
nlos_odds:
  - range: [[0, 0], [10, 0]]
  - rss: [[-90, 2], [-70, -2]]
los:
  growth: 0
  table: [[-0.2, 0], [0, 5], [0.2, 0]]
nlos:
  growth: 0.1
  table: [[0, 1], [2, 0]]
independent_ranges: 120
"""


def read(tmp_path, text):
    (tmp_path / "model.yaml").write_text(text)
    return read_error_model(tmp_path / "model.yaml")


def test_version_1_is_read(tmp_path):
    model = read(tmp_path, VERSION_1)
    assert (model.offset, model.scale, model.delays, model.correlation_time) == (0.5, 1.1, {"0123": 0.2}, 4)
    assert model.nlos.mean == pytest.approx(2 / 3, abs=0.03)
    assert model.odds.signals == ("rss",)


def test_a_model_survives_the_file(tmp_path, office_model):
    model = replace(office_model, delays={"0123": 0.1, "NA": 0.2, 'Küche: "1" #2': -0.3})
    write_error_model(tmp_path / "model.yaml", model)
    again, ranges, signal = read_error_model(tmp_path / "model.yaml"), np.linspace(9, 14, 50), np.linspace(-99, -70, 50)
    assert (again.delays, again.independent_ranges) == (model.delays, model.independent_ranges)
    answers = [
        m.likelihood(m.correct(ranges), np.array(10), m.nlos_prior(ranges, signal, signal - 5)) for m in (model, again)
    ]
    assert answers[0] == pytest.approx(answers[1], rel=0.01)
    assert (tmp_path / "model.yaml").stat().st_size < 10_000


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "line 2: .*version 1, not 2"),
        ("format: mdskf-error-model", "method: grid", "not an error model"),
        ("offset", "ofset", "line 3: .*did you mean 'offset'"),
        ("scale: 1.1", "scale: 0", "line 4: scale must be a number from"),
        ("scale: 1.1", "scale: 1,1", "line 4: scale must be a number"),
        ("lasting_share: 0.8\n", "", "lasting_share is missing"),
        ("- rss", "- rssi", "did you mean 'rss'"),
        ("[[0, 1], [2, 0]]", "[[2, 1], [0, 0]]", "line 15: .*must rise"),
        ("[[0, 1], [2, 0]]", "[[0, 1], [2", "not valid YAML"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, VERSION_1.replace(old, new))

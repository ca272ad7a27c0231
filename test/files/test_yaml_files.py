import pytest

from mdskf_ros.core import InputError, NodePrior, TrackerConfig
from mdskf_ros.offline import yaml_file
from mdskf_ros.offline.config_file import read_config, sections_for
from mdskf_ros.offline.nodes_file import NodeWiring, read_nodes
from mdskf_ros.offline.yaml_file import read_yaml
from mdskf_ros.shipped import CONFIG_FOLDER

DOUBLING = "a0: &a0 [1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(40))


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "file.yaml"
        path.write_bytes(text.encode(encoding))
        return path

    return save


def test_only_plain_numbers_and_booleans_are_converted(save):
    values = read_yaml(save("0123: 0123\n0E15: 0E15\nno: no\n1.10: [1e-3, -2, '3', TRUE, ~, 1:30]\nid: 1E15\n"))
    assert values.text("id") == "1E15"
    assert values == {
        "0123": "0123",
        "0E15": "0E15",
        "no": "no",
        "1.10": [0.001, -2, "3", True, None, "1:30"],
        "id": 1e15,
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_are_read(save, encoding):
    assert read_yaml(save("---\r\nKüche: 1\r\n", encoding)) == {"Küche": 1}


def test_anchors_merge(save):
    assert read_yaml(save("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}\n"))["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_yaml, "a: 1\nb: 2\na: 3\n", "line 3: 'a' is already given on line 1"),
        (read_yaml, "a:\n\tb: 1\n", "line 2: .*tabs"),
        (read_yaml, "*:\n  height: 1\n", 'line 1: write "\\*" in quotes'),
        (read_yaml, "method:ekf\n", "line 1: .*a space after each colon"),
        (read_yaml, "a: 1\n---\na: 2\n", "2 documents"),
        (read_yaml, "a: " + "[" * 500 + "]" * 500, "limit of 30 levels"),
        (read_yaml, "a: &a [*a]", "refers to itself"),
        (read_config, "method: ekf\nlost_afer: 3\n", "line 2: .*did you mean 'lost_after'"),
        (read_config, "\nlost_after: 3,5\n", "line 2: lost_after must be a number"),
        (read_config, "/**:\n  ros_parameters: {method: ekf}\n", "line 2: .*did you mean 'ros__parameters'"),
        (read_config, "method:\n", "line 1: method has no value"),
        (read_config, "lost_after: 0.1\n", "rising order"),
        (read_config, "a:\n  ros__parameters: {}\nb:\n  ros__parameters: {}\n", "keep one of a, b"),
        (read_config, "/**:\n  ros__parameters:\n  method: ekf\n", "line 3: 'method' must be indented"),
        (read_nodes, "A:\n  agility: 1\n  heigth: 1\n", "line 3: .*did you mean 'height'"),
        (read_nodes, "A:\n  agility: 1\n  height: 1,5\n", "line 3: height must be a number"),
        (read_nodes, "A: {}\nheight: 1\n", "line 2: height must be indented under the id"),
        (read_nodes, "A:\n  height:1\n", "line 1: 'A' must be followed by"),
        (read_nodes, "A:\n  position: (4, 2)\n", "line 2: .*square brackets"),
        (read_nodes, "'*': {min_height: 2}\nA: {max_height: 1}\n", "line 2: min_height"),
        (read_nodes, "A:\n  antenna_offset: 0.3\n", "line 2: antenna_offset must be"),
        (read_nodes, "A:\n  publish_map_to_odom: maybe\n", "line 2: .*true or false"),
        (read_nodes, "=A1: {}\n", "line 1: .*formula"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_fault_names_file_line_and_cause(save, read, text, message):
    with pytest.raises(InputError, match=r"file\.yaml.*" + message):
        read(save(text))


def test_aliases_count_toward_the_limit_on_values(save, monkeypatch):
    monkeypatch.setattr(yaml_file, "MAX_VALUES", 1000)
    with pytest.raises(InputError, match="limit of 1000 values"):
        read_yaml(save(DOUBLING))


def test_another_encoding_is_named(save):
    with pytest.raises(InputError, match=r"line 2: .*UTF-8"):
        read_yaml(save("a: 1\nKüche: 2\n", "cp1252"))


@pytest.mark.parametrize(
    "text",
    [
        "method: ekf\ngamma: 1e3\nagility: auto\n",
        "/**:\n  ros__parameters: {method: ekf, gamma: 1000.0, frame_id: map, use_sim_time: true}\n",
        "hall:\n  tracker_node:\n    ros__parameters: {method: ekf}\nrviz:\n  ros__parameters: {x: 1}\n"
        "/**:\n  ros__parameters: {method: mds, gamma: 1000}\n",
    ],
)
def test_settings_are_read_plain_or_as_ros_parameters(save, text):
    assert read_config(save(text)).config == TrackerConfig(method="ekf", gamma=1000)


def test_the_shipped_parameter_file_serves_as_a_config():
    assert read_config(CONFIG_FOLDER / "tracker.yaml").config == TrackerConfig()


def test_the_nodes_file_gives_priors_and_wiring(save):
    text = '"*": {max_height: 2, base_frame: base}\n0123: {position: ["1", 2], frame: 1E15, antenna_offset: [0.3, 0]}\n'
    nodes = read_nodes(save(text))
    assert nodes.priors == {"*": NodePrior(max_height=2), "0123": NodePrior(position=(1, 2))}
    assert nodes.wiring("0123") == NodeWiring(frame="1E15", base_frame="base", antenna_offset=(0.3, 0, 0))
    assert nodes.wiring("other") == NodeWiring(base_frame="base")


def test_a_node_gets_the_sections_that_ros_gives_it(save):
    names = ["/**", "tracker_node", "/*/tracker_node", "/**/tracker_node", "/a/b/tracker_node", "amcl"]
    top = read_yaml(save("".join(f"{name}: {{ros__parameters: {{n: {n}}}}}\n" for n, name in enumerate(names))))
    for node, wanted in {
        "/tracker_node": [0, 1, 3],
        "/a/tracker_node": [0, 2, 3],
        "/a/b/tracker_node": [0, 3, 4],
    }.items():
        assert [section["n"] for section in sections_for(top, node)] == wanted
    assert sections_for(read_yaml(save("amcl: {ros__parameters: {n: 1}}")), "/tracker_node") == []

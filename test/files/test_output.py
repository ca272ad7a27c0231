from pathlib import Path

import pytest

from mdskf_ros.core import InputError
from mdskf_ros.offline.output import atomic_text, check_output
from mdskf_ros.offline.tum import tum_paths


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "track.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_text(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_an_input_is_protected_under_any_name(tmp_path):
    source = tmp_path / "bag" / "data.db3"
    source.parent.mkdir()
    source.write_text("ranges")
    (tmp_path / "link").symlink_to(source)
    for output, given in (
        (tmp_path / "link", source),
        (tmp_path / "bag/../bag/data.db3", source),
        (source, source.parent),
    ):
        with pytest.raises(InputError, match="would overwrite the input"):
            check_output(output, [None, given])


def test_writing_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_text(link) as file:
        file.write("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_tum_files_stay_in_their_folder_and_never_share_a_name():
    ids = ["../up", "a/b", "a%2Fb", "tag", "Tag", "..", "Küche", "表" * 128, "表" * 127]
    paths = tum_paths(Path("out"), ids)
    assert {path.parent for path in paths.values()} == {Path("out")}
    assert len({path.name.casefold() for path in paths.values()}) == len(ids)
    assert max(len(path.name.encode()) for path in paths.values()) <= 255
    assert paths["Küche"].name == "Küche.tum"

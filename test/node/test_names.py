import re

from hypothesis import given, settings
from hypothesis import strategies as st

from mdskf_ros.ros.names import name_for


def test_plain_ids_stay_and_others_are_escaped():
    ids = ["robot_1", "0E15", "a-b", "Küche", "id_0E15"]
    assert list(map(name_for, ids)) == ["robot_1", "id_0E15", "id_a_2db", "id_K_c3_bcche", "id_id_5f0E15"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.sets(st.lists(st.sampled_from(["id", "_", "-", "2d", "5f", "a", "0", "ü", "/", " "]), min_size=1).map("".join))
)
def test_no_two_ids_share_a_name_and_every_name_is_valid(ids):
    ids |= set(map(name_for, ids))
    names = set(map(name_for, ids))
    assert len(names) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and "__" not in name.removeprefix("id_") for name in names)

from mdskf_ros.core import Status
from mdskf_ros.msg import Track, TrackArray


def test_track_constants_are_the_cores_statuses():
    assert {status.name: getattr(Track, status.name) for status in Status} == Status.__members__


def test_a_track_crosses_dds_unchanged(ros):
    sent = TrackArray(tracks=[Track(id="0E15", status=Track.COASTING, position_covariance=[0.25] * 9)])
    received = ros.listen(TrackArray, "tracks", wait=False)
    ros.publisher(TrackArray, "tracks").publish(sent)
    assert ros.wait_until(lambda: received) == [sent]

import re
import sys

DEMO = (sys.executable, "-m", "mdskf_ros.ros.demo")


def test_the_demo_scores_the_run_and_draws_it(ros, tmp_path):
    demo = ros.run(*DEMO, "--duration", 3, "--picture", tmp_path / "run.png")
    assert demo.wait() == 0
    count, error = re.search(r"(\d+) positions: mean error ([\d.]+) m", demo.output).groups()
    assert int(count) > 50 and float(error) < 0.3
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_fails_when_no_position_arrives(ros, tmp_path):
    (tmp_path / "ranges.csv").write_text("time,source,target,range\n0,tag,A,0\n0.5,tag,A,0\n")
    (tmp_path / "truth.csv").write_text("time,id,x,y\n0,tag,0,0\n1,tag,0,0\n")
    demo = ros.run(*DEMO, "--scenario", tmp_path, "--method", "mds", "--picture", tmp_path / "run.png")
    assert demo.wait() == 1
    assert "no positions arrived" in demo.output
    assert not (tmp_path / "run.png").exists()

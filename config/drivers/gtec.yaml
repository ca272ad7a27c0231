# GTEC's readers for Pozyx and Decawave radios. A tag and an anchor may share a number, so ids are T0, A0 and so on.
# error_estimation is left out: most readers fill it with a constant.
type: gtec_msgs/Ranging
source: "T{tag_id}"
target: "A{anchor_id}"
range: range
scale: 0.001
rss: rss
definitions:
  gtec_msgs/Ranging: |
    int16 anchor_id
    int16 tag_id
    int32 range
    int32 seq
    float64 rss
    float64 error_estimation

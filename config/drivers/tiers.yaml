# The TIERS group's UWB radios: one topic for each pair, with both ids in its name.
messages:
  - type: sensor_msgs/Range
    topic: tof/n_{a}/n_{b}/distance
    source: "n{a}"
    target: "n{b}"
    range: range
    stamp: header.stamp

  # Their DWM1001 driver names an anchor after its slot in the tag's report (AN0 to AN3), which the tag may reassign.
  - type: std_msgs/Float64
    topic: tag/{tag}/to/anchor/{anchor}/distance
    source: "{tag}"
    target: "{anchor}"
    range: data

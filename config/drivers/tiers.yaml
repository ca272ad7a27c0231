# The TIERS group's UWB radios: one topic for each pair, with both ids in its name.
messages:
  - type: sensor_msgs/Range
    topic: tof/n_{a}/n_{b}/distance
    source: "n{a}"
    target: "n{b}"
    range: range
    stamp: header.stamp

  - type: std_msgs/Float64
    topic: tag/{tag}/to/anchor/{anchor}/distance
    source: "{tag}"
    target: "{anchor}"
    range: data

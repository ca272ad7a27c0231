# Bitcraze's Loco Positioning, through lps-ros. The drone is named after its namespace; anchors are 0, 1 and so on.
type: bitcraze_lps_estimator/RangeArray
target: "{#}"
range: ranges[]
valid: valid[]
messages:
  - topic: "{drone}/ranging"
    source: "{drone}"
  - topic: /ranging
    source: crazyflie

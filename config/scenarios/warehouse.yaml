# Sixty vehicles in a hall, where many hear one beacon or none and a quarter of the links are blocked.
rate: 5
area: [60, 60]
beacons:
  A: [0, 0]
  B: [60, 0]
  C: [60, 60]
  D: [0, 60]
  E: [30, 30]
groups:
  v: {count: 60, speed: 1.5}
radio:
  noise: 0.08
  delay: 0.12
  delay_spread: 0.05
  max_range: 24
  loss: 0.2
  blocked_share: 0.25
  blocked_time: 4
  blocked_excess: 1

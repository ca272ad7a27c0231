# Three wheeled robots with drifting odometry, each with its antenna 0.3 m ahead of its base.
# None knows where it starts. Every two minutes the radios fall silent for ten seconds.
rate: 20
duration: 120
area: [16, 10]
beacons:
  A: [0, 0]
  B: [16, 0]
  C: [16, 10]
  D: [0, 10]
groups:
  robot:
    count: 3
    speed: 0.7
    antenna_offset: [0.3, 0]
    odometry_drift: 0.02
links: beacons
radio:
  noise: 0.05
  delay: 0.05
  delay_spread: 0.03
  loss: 0.05
outage: {start: 40, length: 10, every: 120}

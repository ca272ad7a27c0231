# The experiment of the MDS-Kalman paper: 20 radios, beacons included, all ranging each other once a second.
# Each second a node steps 0 to 2 m outward on each axis.
rate: 1
duration: 500
area: [100, 100]
beacons:
  A: [20, 20]
  B: [20, 80]
  C: [80, 20]
  D: [80, 80]
groups:
  n: {count: 16, motion: outward, speed: 1}
radio:
  noise: 0
  noise_growth: 0.01  # 1 / γ

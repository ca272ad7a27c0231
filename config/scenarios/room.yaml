# Five robots in a room with UWB radios that all range each other.
rate: 10
area: [16, 10]
beacons:
  A: [0, 0]
  B: [16, 0]
  C: [16, 10]
  D: [0, 10]
groups:
  r: {count: 5, speed: 1.2}
radio:
  noise: 0.08
  delay: 0.05
  delay_spread: 0.03
  loss: 0.05

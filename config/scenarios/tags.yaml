# 200 tags that take turns to range to eight beacons, one tag's ranges a message.
rate: 2
duration: 30
area: [40, 30]
beacons:
  A: [0, 0]
  B: [20, 0]
  C: [40, 0]
  D: [40, 15]
  E: [40, 30]
  F: [20, 30]
  G: [0, 30]
  H: [0, 15]
groups:
  tag: {count: 200}
links: beacons
messages: node
radio:
  noise: 0.05

# Beacons at one height, the commonest installation, over three ground robots and a drone.
rate: 10
area: [10, 8]
beacons:
  A: [0, 0, 3]
  B: [10, 0, 3]
  C: [10, 8, 3]
  D: [0, 8, 3]
groups:
  robot: {count: 3, speed: 0.8, height: 0.2}
  drone: {count: 1, speed: 1.5, acceleration: 1.5, height: [0.5, 2.5]}
links: beacons
radio:
  noise: 0.05
  offset: 0.2

# A sparse network of 1,000 radios, a tenth of them beacons. The floor grows with the number of nodes.
rate: 10
duration: 10
spacing: 5
beacon_share: 0.1
groups:
  n: {count: 900, roam: 5}
links: nearest
neighbours: 12
radio:
  noise: 0.05

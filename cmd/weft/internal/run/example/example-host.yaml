# A made-up host of eight chips in two rows, with two links between neighbours.
# One of the two between chips 1 and 2 is down, and so is not listed.
arch:
  0: wormhole_b0
  1: wormhole_b0
  2: wormhole_b0
  3: wormhole_b0
  4: wormhole_b0
  5: wormhole_b0
  6: wormhole_b0
  7: wormhole_b0
chip_unique_ids:
  0: 1000
  1: 1001
  2: 1002
  3: 1003
  4: 1004
  5: 1005
  6: 1006
  7: 1007
chips_with_mmio:
  - 0: 0
  - 1: 1
  - 2: 2
  - 3: 3
  - 4: 4
  - 5: 5
  - 6: 6
  - 7: 7
ethernet_connections:
  - [{chip: 0, chan: 0}, {chip: 1, chan: 8}]
  - [{chip: 0, chan: 1}, {chip: 1, chan: 9}]
  - [{chip: 0, chan: 6}, {chip: 4, chan: 14}]
  - [{chip: 0, chan: 7}, {chip: 4, chan: 15}]
  - [{chip: 1, chan: 0}, {chip: 2, chan: 8}]
  - [{chip: 1, chan: 6}, {chip: 5, chan: 14}]
  - [{chip: 1, chan: 7}, {chip: 5, chan: 15}]
  - [{chip: 2, chan: 0}, {chip: 3, chan: 8}]
  - [{chip: 2, chan: 1}, {chip: 3, chan: 9}]
  - [{chip: 2, chan: 6}, {chip: 6, chan: 14}]
  - [{chip: 2, chan: 7}, {chip: 6, chan: 15}]
  - [{chip: 3, chan: 6}, {chip: 7, chan: 14}]
  - [{chip: 3, chan: 7}, {chip: 7, chan: 15}]
  - [{chip: 4, chan: 0}, {chip: 5, chan: 8}]
  - [{chip: 4, chan: 1}, {chip: 5, chan: 9}]
  - [{chip: 5, chan: 0}, {chip: 6, chan: 8}]
  - [{chip: 5, chan: 1}, {chip: 6, chan: 9}]
  - [{chip: 6, chan: 0}, {chip: 7, chan: 8}]
  - [{chip: 6, chan: 1}, {chip: 7, chan: 9}]

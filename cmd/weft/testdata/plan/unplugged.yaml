# The same four chips, with the cable from chip 3 to chip 0 pulled out.
arch: {0: blackhole, 1: blackhole, 2: blackhole, 3: blackhole}
chip_unique_ids: {0: 100, 1: 101, 2: 102, 3: 103}
ethernet_connections:
  - [{chip: 0, chan: 0}, {chip: 1, chan: 2}]
  - [{chip: 0, chan: 1}, {chip: 1, chan: 3}]
  - [{chip: 1, chan: 0}, {chip: 2, chan: 2}]
  - [{chip: 1, chan: 1}, {chip: 2, chan: 3}]
  - [{chip: 2, chan: 0}, {chip: 3, chan: 2}]
  - [{chip: 2, chan: 1}, {chip: 3, chan: 3}]

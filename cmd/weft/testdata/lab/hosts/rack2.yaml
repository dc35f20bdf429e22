# A made-up host of six P150 cards. One link of a cable to the other host is down, and so is not listed.
arch: {0: blackhole, 1: blackhole, 2: blackhole, 3: blackhole, 4: blackhole, 5: blackhole}
chip_unique_ids: {0: 2000, 1: 2001, 2: 2002, 3: 2003, 4: 2004, 5: 2005}
chips_with_mmio: [0: 0, 1: 1, 2: 2, 3: 3, 4: 4, 5: 5]
boards:
  - [{board_id: 0xb0}, {board_type: p150}, {chips: [0]}]
  - [{board_id: 0xb1}, {board_type: p150}, {chips: [1]}]
  - [{board_id: 0xb2}, {board_type: p150}, {chips: [2]}]
  - [{board_id: 0xb3}, {board_type: p150}, {chips: [3]}]
  - [{board_id: 0xb4}, {board_type: p150}, {chips: [4]}]
  - [{board_id: 0xb5}, {board_type: p150}, {chips: [5]}]
ethernet_connections:
  - [{chip: 0, chan: 9}, {chip: 1, chan: 8}]
  - [{chip: 0, chan: 11}, {chip: 1, chan: 10}]
  - [{chip: 0, chan: 5}, {chip: 3, chan: 5}]
  - [{chip: 0, chan: 7}, {chip: 3, chan: 7}]
  - [{chip: 1, chan: 9}, {chip: 2, chan: 8}]
  - [{chip: 1, chan: 11}, {chip: 2, chan: 10}]
  - [{chip: 1, chan: 5}, {chip: 4, chan: 5}]
  - [{chip: 1, chan: 7}, {chip: 4, chan: 7}]
  - [{chip: 2, chan: 5}, {chip: 5, chan: 5}]
  - [{chip: 2, chan: 7}, {chip: 5, chan: 7}]
  - [{chip: 3, chan: 9}, {chip: 4, chan: 8}]
  - [{chip: 3, chan: 11}, {chip: 4, chan: 10}]
  - [{chip: 4, chan: 9}, {chip: 5, chan: 8}]
  - [{chip: 4, chan: 11}, {chip: 5, chan: 10}]
ethernet_connections_to_remote_devices:
  - [{chip: 0, chan: 8}, {remote_chip_id: 1002, chan: 9}]
  - [{chip: 0, chan: 10}, {remote_chip_id: 1002, chan: 11}]
  - [{chip: 2, chan: 9}, {remote_chip_id: 1000, chan: 8}]
  - [{chip: 2, chan: 11}, {remote_chip_id: 1000, chan: 10}]
  - [{chip: 3, chan: 8}, {remote_chip_id: 1005, chan: 9}]
  - [{chip: 5, chan: 9}, {remote_chip_id: 1003, chan: 8}]
  - [{chip: 5, chan: 11}, {remote_chip_id: 1003, chan: 10}]

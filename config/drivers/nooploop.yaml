# Nooploop LinkTrack, through nlink_parser or a ROS 2 port of it (each has its own package name).
# An id is unique only within its role, so ids are N0 (node), A0 (anchor), T0 (tag) and so on.
messages:
  - type: "*/LinktrackNodeframe[235]"
    source: "{role}{id}"
    target: "{nodes[].role}{nodes[].id}"
    range: nodes[].dis
    rss: nodes[].rx_rssi
    first_path: nodes[].fp_rssi
    names:
      role: &roles {0: N, 1: A, 2: T, 3: C, 4: M, 5: S, 6: O}
      nodes[].role: *roles

  - type: "*/LinktrackNodeframe4"
    source: "T{tags[].id}"
    target: "A{tags[].anchors[].id}"
    range: tags[].anchors[].dis

  - type: "*/LinktrackTagframe0"
    source: "T{id}"
    target: "A{#}"
    range: dis_arr[]

  - type: "*/LinktrackAnchorframe0"
    source: "T{nodes[].id}"
    target: "A{#}"
    range: nodes[].dis_arr[]

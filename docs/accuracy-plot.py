#!/usr/bin/env python3
"""Draw docs/accuracy.svg: Weft's time for each row of some nccl-tests tables against the measured one.

Usage: docs/accuracy-plot.py WEFT CASES > docs/accuracy.svg
Each folder in CASES has a cluster.yaml and a times.tsv.
"""

import json
import math
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SIDE, LEFT, TOP = 440, 70, 20
DECADES = (0.5, 6.0)  # of microseconds
TICKS = {1: "10 µs", 2: "100 µs", 3: "1 ms", 4: "10 ms", 5: "100 ms", 6: "1 s"}
SERIES = {False: ("#1f6fb2", "within one NVLink domain"), True: ("#d1641c", "over a network")}


def points(weft: str, case: Path) -> Iterator[tuple[float, float]]:
    text = (case / "times.tsv").read_text()
    rows = [line.split("\t") for line in text.splitlines() if not line.startswith("#")][1:]
    for op in sorted({row[0] for row in rows}):
        own = [row for row in rows if row[0] == op]
        command = [weft, "collective", "-n", str(case / "cluster.yaml"), "--op", op, "--fidelity", "flow", "--json",
                   "--ranks", re.findall(r"# ranks: (\d+)", text)[0], "--sizes", ",".join(row[1] for row in own)]
        for row, predicted in zip(own, json.loads(subprocess.check_output(command))):
            yield float(row[2]), predicted["time_us"]


def place(measured: float, predicted: float) -> tuple[int, int]:
    x, y = ((math.log10(us) - DECADES[0]) / (DECADES[1] - DECADES[0]) * SIDE for us in (measured, predicted))
    return round(LEFT + x), round(TOP + SIDE - y)


def main(weft: str, cases: Path) -> None:
    bottom, right = TOP + SIDE, LEFT + SIDE
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{right + 30}" height="{bottom + 50}" font-family="sans-serif" font-size="12">')
    print('<rect width="100%" height="100%" fill="white"/>')
    for decade, label in TICKS.items():
        x, y = place(10**decade, 10**decade)
        print(f'<path d="M{x} {TOP}V{bottom}M{LEFT} {y}H{right}" stroke="#e4e4e4"/>')
        print(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{label}</text><text x="{LEFT - 6}" y="{y + 4}" text-anchor="end">{label}</text>')
    print(f'<path d="M{LEFT} {bottom}L{right} {TOP}" stroke="#888"/><text x="{LEFT + SIDE // 2}" y="{bottom + 38}" text-anchor="middle">Measured</text>')
    print(f'<text transform="translate(14 {TOP + SIDE // 2}) rotate(-90)" text-anchor="middle">Predicted</text>')
    for has_network, (colour, label) in SERIES.items():
        own = [p.parent for p in sorted(cases.glob("*/cluster.yaml")) if ("network:" in p.read_text()) == has_network]
        dots = "".join("M%d %dh0" % place(*point) for case in own for point in points(weft, case))
        y = TOP + 20 + 18 * has_network
        print(f'<path d="M{LEFT + 16} {y}h0{dots}" stroke="{colour}" stroke-width="4" stroke-linecap="round" opacity=".75"/>')
        print(f'<text x="{LEFT + 26}" y="{y + 4}">{label}</text>')
    print("</svg>")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

"""What the benchmarks share: the command line, a clock, and Markdown tables."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import av

Rows = Iterable[Mapping[str, Any]]
Part = Callable[[Path, Path], Rows]  # from the data folder and a scratch folder


def main(*parts: Part) -> None:
    by_name, parser = {part.__name__: part for part in parts}, argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder of benchmark sets")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.parts or by_name:
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory() as scratch:
            show(by_name[name](arguments.data, Path(scratch)))


def show(rows: Rows) -> None:
    names = None
    for row in rows:
        if list(row) != names:
            names = list(row)
            print("|", " | ".join(names), "|\n" + "|---" * len(names) + "|")
        print("|", " | ".join(map(_cell, row.values())), "|", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else str(value)


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def looped(source: Path, times: int, target: Path) -> Path:
    """A longer video, made without encoding again."""
    with av.open(str(target), "w") as output, av.open(str(source)) as container:
        stream = output.add_stream_from_template(original := container.streams.video[0])
        packets = [packet for packet in container.demux(original) if packet.size]
        stamps = [(packet.pts if packet.pts is not None else packet.dts, packet.dts) for packet in packets]
        length = max(stamps)[0] + 3 * packets[-1].duration
        for loop in range(times):
            for packet, (pts, dts) in zip(packets, stamps, strict=True):
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts, copy.is_keyframe = pts + loop * length, dts + loop * length, packet.is_keyframe
                copy.stream, copy.time_base = stream, original.time_base
                output.mux(copy)
    return target

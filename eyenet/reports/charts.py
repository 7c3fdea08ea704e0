"""Line charts, by matplotlib."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

from eyenet.reports.page import Picture

COLOURS = {name: f"tab:{name}" for name in ("red", "green", "blue")}

Series = Mapping[str, Sequence[Any]]  # by name: x, y and perhaps the half-lengths of error bars


def lines(
    series: Series, x_label: str, y_label: str, caption: str = "", log: str = "", named_x: bool = False
) -> Picture:
    """`log` holds the axes that are logarithmic. Series whose name starts with "validation" are dashed."""
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    figure = Figure(figsize=(5.6, 3.6), dpi=100)
    figure.subplots_adjust(0.14, 0.14, 0.97, 0.96)
    axes = figure.subplots()
    for name, (x, y, *errors) in series.items():
        style = ("o" if len(x) < 15 else "") + ("--" if name.startswith("validation") else "-")
        axes.errorbar(
            [str(value) for value in x] if named_x else x,
            y,
            errors[0] if errors else None,
            fmt=style,
            label=name,
            capsize=3,
            color=COLOURS.get(name),
        )
    axes.set(xlabel=x_label, ylabel=y_label, **{f"{axis}scale": "log" for axis in log})
    for axis in (axes.xaxis if letter == "x" else axes.yaxis for letter in log):
        low, high = axis.get_view_interval()
        plain = StrMethodFormatter("{x:g}")  # the usual powers of ten take longer to typeset than all the rest
        axis.set(major_formatter=plain, minor_formatter=plain if high < 12 * low else NullFormatter())
    axes.grid(alpha=0.3)
    if 1 < len(series) <= 12:
        axes.legend(fontsize=8)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return Picture(base64.b64encode(buffer.getvalue()).decode(), caption, kind="png")

"""Line charts as inline SVG, drawn by pygal and coloured by the page's style sheet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pygal
from markupsafe import Markup
from pygal.etree import etree

Point = tuple[float, float | None, str | None]  # x, y and the tooltip; only a point with a tooltip gets a dot
QUARTERS = {step / 4: f"{step / 4:g}" for step in range(5)}


@dataclass
class Figure:
    title: str
    caption: str
    svg: Markup


def unit_square(lines: Sequence[Sequence[Point]], x_title: str, y_title: str, diagonal: bool) -> Markup:
    chart = blank(340, 320, QUARTERS, x_title=x_title, y_title=y_title, range=(0, 1), xrange=(0, 1))
    chart.y_labels = chart.x_labels
    draw(chart, [[(0, 0, None), (1, 1, None)] if diagonal else [], *lines])
    return inline(chart, f"{y_title} against {x_title.lower()}")


def timeline(
    lines: Sequence[Sequence[Point]],
    size: tuple[int, int],
    ticks: Mapping[float, str],
    y_range: tuple[float, float],
    spell: Callable[[float], str],
) -> Markup:
    chart = blank(*size, ticks, range=y_range, value_formatter=spell, min_scale=2, max_scale=max(3, size[1] // 40))
    chart.config.margin_right = 36  # half a date
    draw(chart, [[], *lines])
    return inline(chart, "Values by period, as in the table below")


def blank(width: int, height: int, ticks: Mapping[float, str], **options: object) -> Any:
    chart = pygal.XY(
        width=width, height=height, css=[], js=[], margin=6, show_legend=False, truncate_label=-1,
        allow_interruptions=True, style=pygal.style.Style(label_font_size=12, title_font_size=12), **options,
    )  # fmt: skip
    chart.x_labels = [{"value": value, "label": text} for value, text in ticks.items()]
    return chart


def draw(chart: Any, lines: Sequence[Sequence[Point]]) -> None:
    """The first line is the reference, so that the others have the same colours in every chart."""
    for points in lines:
        values = [{"value": (x, y), "label": tooltip} for x, y, tooltip in points]
        chart.add("", values, show_dots=any(tooltip for _, _, tooltip in points))


def inline(chart: Any, description: str) -> Markup:
    """Trades what pygal's own script would need, as that is hosted elsewhere, for the browser's tooltips."""
    svg = chart.render_tree()
    for parent in list(svg.iter()):
        for child in list(parent):
            if child.tag == "desc" and child.get("class") == "label":
                child.tag = "title"
                del child.attrib["class"]
            elif child.tag in ("defs", "desc", "title", "rect"):
                parent.remove(child)
    for dot in svg.iter("circle"):
        place = {name: f"{float(dot.get(name)):.1f}" for name in ("cx", "cy")}
        dot.attrib.clear()
        dot.attrib.update(place | {"r": "3"})
    del svg.attrib["id"]  # It is random, and the same rows should give the same page.
    svg.attrib.update({"role": "img", "aria-label": description})
    return Markup(etree.tostring(svg, encoding="unicode"))

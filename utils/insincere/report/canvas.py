"""The look that all figures share."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, RED, GREY, INK = "#2563a8", "#c8442b", "#9aa3ad", "#1f2933"
DPI = 150


class Picture(Figure):
    """Shows itself in a notebook, with no need of pyplot or its global state."""

    def png(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=DPI)
        return file.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        return self.png(), {"width": round(100 * self.get_figwidth())}


def canvas(
    title: str, x: str = "", y: str = "", size: tuple[float, float] = (5.6, 3.2)
) -> tuple[Picture, Axes]:
    picture = Picture(size, layout="constrained")
    picture.suptitle(title, x=0.01, ha="left", size=11, weight="bold", color=INK)
    return picture, styled(picture.add_subplot(), x, y)


def styled(axes: Axes, x: str = "", y: str = "") -> Axes:
    axes.set_xlabel(x, size=9, color=INK)
    axes.set_ylabel(y, size=9, color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize=8.5, color=GREY, labelcolor=INK)
    return axes


def legend(axes: Axes, columns: int = 1) -> None:
    axes.legend(frameon=False, fontsize=8.5, ncols=columns)


def legend_below(picture: Picture, axes: Axes) -> None:
    entries = axes.get_legend_handles_labels()
    picture.legend(*entries, loc="outside lower center", ncols=3, frameon=False, fontsize=8.5)

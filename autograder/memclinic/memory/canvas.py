"""The colours and the drawing surface that the views share."""

from typing import Any

# Okabe and Ito's palette, which colour-blind readers can tell apart. Words repeat what it says.
BLUE, SKY, GREEN, ORANGE, RED = "#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00"
INK, FAINT, PAPER = "#1a1a1a", "#555555", "#ffffff"
ROLE_COLOURS = {"owner": BLUE, "view": SKY, "holder": GREEN, "borrower": ORANGE}
WIDTH = 8.0


class Canvas:
    """A figure measured in inches from its top left corner."""

    def __init__(self, height: float) -> None:
        from matplotlib.figure import Figure

        self.figure = Figure(figsize=(WIDTH, height), facecolor=PAPER)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
        self.axes.set_axis_off()

    def text(self, x: float, y: float, words: str, size: float = 10, **style: Any) -> None:
        style = {"color": INK, "va": "center", "parse_math": False, **style}
        self.axes.text(x, y, words, fontsize=size, **style)

    def box(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        from matplotlib.patches import Rectangle

        self.axes.add_patch(Rectangle((x, y), width, height, **style))


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"

"""Draws docs/images/speed.svg from the table of whole programs in docs/performance.md."""

from html import escape
from math import log2
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW, LABELS, DOUBLING, TOP = 19, 350, 80, 44
TICKS = (0.5, 1, 2, 4, 8, 16, 32)


def ratios_in(page: str) -> dict[str, float]:
    table = page[page.index("| Program |") :].partition("\n\n")[0]
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    return {row[1]: float(row[header.index("Ratio")].split()[0]) for row in rows}


def chart(ratios: dict[str, float]) -> str:
    def across(ratio: float) -> int:
        return round(LABELS + DOUBLING * log2(ratio / TICKS[0]))

    width, bottom = across(TICKS[-1]) + 40, TOP + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 10}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        f'<rect width="{width}" height="{bottom + 10}" fill="white"/>',
        f'<text x="{LABELS}" y="16">The time of the fastest peer over that of Ricci</text>',
    ]
    for tick in TICKS:
        x, colour = across(tick), "#222" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x}" y="{TOP - 9}" text-anchor="middle">{tick:g}×</text>')
    for n, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda row: -row[1])):
        y, (left, right) = TOP + ROW * n, sorted([across(1), across(ratio)])
        colour = "#2a6fb0" if ratio >= 1 else "#c8552d"
        parts += [
            f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{left}" y="{y + 2}" width="{right - left}" height="14" fill="{colour}"/>',
            f'<text x="{right + 5}" y="{y + 13}">{ratio:#.3g}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    (DOCS / "images" / "speed.svg").write_text(chart(ratios_in(page)), encoding="utf-8")

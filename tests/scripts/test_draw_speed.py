import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]
script = runpy.run_path(str(ROOT / "scripts" / "draw_speed.py"))


def test_the_chart_shows_the_table_of_the_page():
    ratios = script["ratios_in"]((ROOT / "docs" / "performance.md").read_text(encoding="utf-8"))
    drawn = (ROOT / "docs" / "images" / "speed.svg").read_text(encoding="utf-8")
    assert drawn == script["chart"](ratios), "run scripts/draw_speed.py"

"""Each figure of the studies, at its printed size."""

import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from reference import FIGURE_NAMES, Replay

from sobolab.artifacts.formats.table import decode_table
from sobolab.plotting import theme
from sobolab.studies.overfitting.figures import plot_plateaus
from sobolab.studies.overfitting.spaces.figures import plot_risk_map

REPLAY = Replay()
# The default run omits these figures, so data/ has their tables.
OPTIONAL_FIGURES = {"overfitting_map": plot_risk_map, "overfitting_plateau": plot_plateaus}


def draw_figure(name):
    if name in OPTIONAL_FIGURES:
        path = Path(__file__).parent / f"data/{name}.csv"
        return OPTIONAL_FIGURES[name](decode_table(path.read_bytes()))
    return REPLAY.compute_output(f"reports/default/figures/{name}.png")


def lay_out_figure(figure):
    FigureCanvasAgg(figure)
    figure.get_layout_engine().execute(figure)
    return figure, [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]


@pytest.mark.parametrize("name", [*FIGURE_NAMES, *OPTIONAL_FIGURES])
def test_figure_meets_print_requirements(name):
    figure, panels = lay_out_figure(draw_figure(name))
    assert figure.get_figwidth() <= 6.5
    assert figure.get_figheight() <= 7
    texts = [text for text in figure.findobj(Text) if text.get_text() and text.get_visible()]
    assert min(text.get_fontsize() for text in texts) >= 7
    assert not [
        text for text in texts if re.search(r"(?<!\\)\b(rho|gamma|sigma)\b", text.get_text())
    ]
    if len(panels) > 1:
        expected_labels = [f"({letter})" for letter in "abcdefghi"][: len(panels)]
        assert [axes.texts[0].get_text() for axes in panels] == expected_labels
    assert all(axes.has_data() for axes in panels)
    assert panels[-1].get_subplotspec().is_last_col()

    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in panels))]
    for legend in legends:
        box = legend.get_window_extent()
        assert figure.bbox.count_contains(box.padded(-1).corners()) == 4
        for line in (line for axes in panels for line in axes.lines):
            path = line.get_transform().transform_path(line.get_path())
            assert not path.intersects_bbox(box.padded(-2), filled=False), line.get_label()
    for axes in panels:
        labelled_lines = [line for line in axes.lines if not line.get_label().startswith("_")]
        styles = {
            (line.get_marker(), line.get_fillstyle(), line.get_linestyle(), line.get_lw())
            for line in labelled_lines
        }
        assert len(styles) >= len({line.get_color() for line in labelled_lines}), (
            "lines differ only in colour"
        )


def test_legend_preserves_axis_limits():
    _, (axes,) = theme.panels()
    theme.theory_slope(axes, [1, 10], [1, 100], 2)
    theme.log_axes(axes)
    before = axes.get_ylim()
    theme.slope_legend(axes)
    assert axes.get_ylim() == before


def test_compared_panels_share_limits_covering_all_data():
    figure, panels = theme.panels(4, columns=2)
    for height, axes in enumerate(panels):
        axes.plot([0, 1], [-height, height])
        axes.set_ylabel("y")
    theme.compare(panels)
    lay_out_figure(figure)
    assert np.allclose([axes.get_ylim() for axes in panels], (-3.3, 3.3))
    assert [axes.get_ylabel() for axes in panels] == ["y", "", "y", ""]

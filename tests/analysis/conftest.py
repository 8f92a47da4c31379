import io

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from sobolab.analysis import page
from sobolab.analysis.fit import fit_table
from sobolab.cli.main import main


def create_draft_canvas(figure):
    """Return a canvas that draws every artist, but without the slow layout and full resolution."""
    figure.set(layout_engine="none", dpi=40)
    return FigureCanvasAgg(figure)


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """A function that fits a frame via a CSV file, and returns the summary and fitted.csv."""
    monkeypatch.setattr(page, "FigureCanvasAgg", create_draft_canvas)

    def fit_frame(frame, target="y", features=None, **options):
        pd.DataFrame(frame).to_csv(tmp_path / "table.csv", index=False)
        summary = fit_table(tmp_path / "table.csv", target, features, tmp_path / "out", **options)
        return summary, pd.read_csv(tmp_path / "out" / "fitted.csv", dtype={"code": str})

    return fit_frame


@pytest.fixture
def predict(tmp_path, capsys):
    """A function that runs `sobolab predict` on a frame, with the model that `fit` saved."""

    def predict_frame(frame, name="new.csv"):
        write = pd.DataFrame.to_csv if name.endswith(".csv") else pd.DataFrame.to_parquet
        write(pd.DataFrame(frame), tmp_path / name, index=False)
        assert main(["predict", str(tmp_path / "out"), str(tmp_path / name)]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out))

    return predict_frame

"""A figure, as PNG and PDF without timestamps."""

import io

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def encode_figure(figure: Figure) -> dict[str, bytes]:
    if not isinstance(figure, Figure):
        raise ValueError(f"a drawing function must return a Figure, not a {type(figure).__name__}")
    # Layout dominates the run time, and each `savefig` would repeat it with an extra draw.
    figure.set_dpi(220)
    FigureCanvasAgg(figure).print_png(png := io.BytesIO(), metadata={"Software": None})
    figure.set_layout_engine(None)
    # Journals reject Type 3 fonts. Matplotlib 3.11 takes the size of a PDF's font subsets from
    # ps.fonttype, and by default would embed a font again for Greek letters or a minus sign.
    with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        figure.savefig(pdf := io.BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
    return {".png": png.getvalue(), ".pdf": pdf.getvalue()}

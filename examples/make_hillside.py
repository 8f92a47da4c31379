"""Write hillside.csv: synthetic soil moisture at 400 plots on a slope crossed by a stream."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
east, north = rng.uniform(0, 800, 400), rng.uniform(0, 600, 400)
stream_offset = north - (300 + 120 * np.sin(east / 130))
moisture = 24 - east / 100 + 14 * np.exp(-((stream_offset / 90) ** 2)) + rng.normal(0, 2, 400)
cover = np.where(abs(stream_offset) < 50, "rushes", rng.choice(["grass", "heather", "scrub"], 400))

table = pd.DataFrame({"east": east, "north": north, "moisture": moisture, "cover": cover})
table.round(1).to_csv(Path(__file__).with_name("hillside.csv"), index=False, lineterminator="\n")

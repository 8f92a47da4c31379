import zipfile

import pandas as pd
from hatchling.builders.wheel import WheelBuilder
from project import ROOT, Project


def test_new_study_runs_from_wheel_in_empty_directory(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site_directory := tmp_path / "site packages")
    (run_directory := tmp_path / "my run").mkdir()
    project = Project(run_directory, "my study", PYTHONPATH=str(site_directory))

    project.run_cli("new", "mine")
    project.run_cli("run", "--cores", 2, "--config", "studies=mine", "run=my study")
    expected_config = (ROOT / "config/config.yaml").read_text()
    assert (run_directory / "config/config.yaml").read_text() == expected_config
    assert list(pd.read_csv(project.report_directory / "claims.csv")["verdict"]) == ["holds"]
    assert 'src="figures/mine.png"' in (project.report_directory / "index.html").read_text()
    assert "0 bad, 0 superseded" in project.run_cli("audit")

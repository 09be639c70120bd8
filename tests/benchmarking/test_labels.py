"""The benchmark of labels runs. Nothing here depends on how fast the machine is."""

import json

from benchmarks.labels import main


def test_a_run_needs_no_files(device, tmp_path):
    small = f"--device {device} --threads 1 --size 16x12 --cameras 2 --repeats 1 --measure passes cameras rays"
    main([*small.split(), "--json", str(tmp_path / "figures.json")])
    figures = json.loads((tmp_path / "figures.json").read_text())
    for row in "All passes add", "2 cameras", "First hits":
        assert any(name.startswith(row) for name in figures)

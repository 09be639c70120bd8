"""The command line of a benchmark that measures Pellucid alone and prints one row for each figure."""

import argparse
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.costs import Figure


def row_parser(module: str, description: str | None, measures: Sequence[str]) -> argparse.ArgumentParser:
    """A parser with the options that all such benchmarks take."""
    result = argparse.ArgumentParser(
        f"python -m {module}", description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = result.add_argument
    add("--measure", nargs="+", choices=measures, default=measures, help="by default, all")
    add("--device", choices=("cpu", "cuda", "wgpu"), default="cpu")
    add("--threads", type=int, default=os.cpu_count(), metavar="N", help="by default, one for each core")
    add("--json", type=Path, metavar="FILE", help="write every measurement here, as it is made")
    return result


def print_rows(title: str, figures: Iterable[Figure], json_path: Path | None) -> None:
    """Prints and saves each figure as it arrives, so that a run cut short keeps what it measured."""
    measured = {}
    print(f"| {title} | |\n|---|---|")
    for label, value in figures:
        measured[label] = value
        print(f"| {label} | {value:.2f} |", flush=True)
        if json_path:
            json_path.write_text(json.dumps(measured, indent=1))

"""The command that renders a data set."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pellucid import PellucidError
from pellucid.cli.terminal import progress_display, say

MOST_DEVICES = 8  # A cluster may have hundreds.


def batch(
    job: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> None:
    """Render a labelled data set. Run it again to make whatever is missing.

    Args:
        job: The TOML file that lists the scenes, views, variations and passes.
        output: The data set's folder. By default the job's.
        workers: How many processes to start. By default, one for each GPU or, with none, for each core.
        scheduler: The address of a Dask scheduler, such as tcp://HOST:8786, whose workers are to do the work.
        device: auto, cpu, cuda for all GPUs, cuda:N for one, wgpu or wgpu:N. By default the job's.
        threads: For each worker. By default they share the cores out.
    """
    from pellucid.batch import run

    with progress_display() as progress:
        summary = run(
            job, output=output, workers=workers, scheduler=scheduler, device=device, threads=threads, progress=progress
        )
    devices = f" on {_listed(summary.devices)}" if summary.devices else ""
    counts = f"{summary.rendered} rendered in {summary.seconds:.1f} s{devices}, {summary.kept} kept from before"
    say(f"{summary.folder} has {summary.total - summary.missing} of {summary.total} frames: {counts}")
    for failure in summary.failures:
        say(f"failed: {failure}")
    if summary.failures:
        raise PellucidError("the data set is not complete: mend what failed, and run the same command again")


def _listed(devices: dict[str, int]) -> str:
    names = sorted(devices)
    more = f" and {len(names) - MOST_DEVICES} more" if len(names) > MOST_DEVICES else ""
    return ", ".join(names[:MOST_DEVICES]) + more

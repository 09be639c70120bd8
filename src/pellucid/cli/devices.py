"""The command that lists the devices."""

from typing import Annotated

from cyclopts import Parameter

import pellucid
from pellucid.cli.terminal import progress_display, show


def devices(*, recheck: Annotated[bool, Parameter(negative=())] = False) -> None:
    """List the devices that were found, the one that auto takes, and why it passes over the others.

    Args:
        recheck: Check wgpu's adapters again, in place of using what their first use showed.
    """
    with progress_display() as progress:
        found = pellucid.devices(recheck=recheck, progress=progress)
    width = max(len(each.name) for each in found)
    for each in found:
        verdict = "auto takes this" if each.is_default else f"passed over: {each.reason}"
        show(f"{each.name:{width}}  {each.description or 'not found'}\n{'':{width}}  {verdict}")

"""Writes a tree's nodes in the CPU's format."""

from typing import Any

from pellucid.accel.layout import BvhLayout
from pellucid.accel.refit import NodeJob, child_box
from pellucid.backends.cpu.nodes import LINK_ROW, NODE_ROWS
from pellucid.dsl.intrinsics import advance, float_from, lane
from pellucid.dsl.language import Kernel, Work


class WideLayout(BvhLayout):
    """The nodes of `backends.cpu.nodes`."""

    def storage(self, node_count: int) -> tuple[Any, int]:
        return float, node_count * self.node_width * NODE_ROWS

    def writer(self) -> Kernel:
        return write_rows


def write_rows(job: NodeJob, work: Work) -> None:
    """Writes each node in the CPU's layout."""
    width = job.width
    for node in work:
        for column in range(width):
            link, rows = job.links[node * width + column], advance(job.nodes, node * width * NODE_ROWS + column)
            box = child_box(job, link)
            for axis in range(3):
                rows[2 * axis * width], rows[(2 * axis + 1) * width] = lane(box.low, axis), lane(box.high, axis)
            rows[LINK_ROW * width] = float_from(link)

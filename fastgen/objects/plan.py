"""Lay a program out for the C engine: how far each step must reach, and where its result lives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastgen.objects.steps import CHANNEL, KERNELS, MAX_MARGIN, Step, check_steps, span

DEPTH = 4
NODES = 2**DEPTH - 1
UNIT = 1024  # votes a unit of log odds
STAGE = 12  # trees
FLOOR = -7 * UNIT  # a cell that ends a stage with no more votes than this is background for good
MAX_LEAF = 2 * UNIT  # so that no stage can lift such a cell from -32768 back above the floor
TILE = (256, 160)  # cells
GUARD = 128  # values between planes: the most that a kernel's last block runs over
MAX_PLANES = 4096  # 600 MB for a tile; a round of boosting adds four
KERNEL_CODES = (*KERNELS, "VOTE")


class Intake(NamedTuple):
    """How an image's pixels become the program's channels."""

    channels: int
    cell: int  # the side of a cell in pixels: 1, or an even number
    black: int = 0  # the 16-bit samples that become 0 and 1
    white: int = 65535


class Forest(NamedTuple):
    """Full binary trees. Node n goes on to 2n + 2 above its threshold, and otherwise to 2n + 1."""

    bias: int
    nodes: NDArray[np.int16]  # (trees, NODES, 4): step, dx, dy, threshold
    leaves: NDArray[np.int16]  # (trees, NODES + 1)


@dataclass(frozen=True, eq=False)
class Plan:
    """The tables of templates/objects/program.h.j2. The last step is the forest's vote."""

    intake: Intake
    steps: NDArray[np.int32]
    taps: NDArray[np.int16]
    leaves: NDArray[np.int16]
    planes: NDArray[np.intp]  # for each step of the program, and then for the vote
    plane_count: int
    margin: int

    def layout(self, width: int, height: int) -> tuple[int, int]:
        """The stride and the size of a plane, for a tile of so many cells."""
        stride = (width + 2 * self.margin + 15) // 16 * 16
        return stride, stride * (height + 2 * self.margin) + GUARD

    def workspace_size(self, width: int = TILE[0], height: int = TILE[1]) -> int:
        return GUARD + self.plane_count * self.layout(width, height)[1]


def make_plan(
    intake: Intake, steps: tuple[Step, ...], forest: Forest, keep: Mapping[int, int] | None = None
) -> Plan:
    """`keep` names more steps to leave in the workspace, each with the margin that it needs."""
    fine = check_steps(steps, intake.channels)
    nodes = forest.nodes.reshape(-1, 4).astype(np.intp)
    if not all(0 <= step < len(steps) and not fine[step] for step in np.unique(nodes[:, 0])):
        raise ValueError("a tree asks about a step that gives no cells")
    if np.abs(forest.leaves.astype(np.intp)).max(initial=0) > MAX_LEAF:
        raise ValueError(f"a leaf gives at most {MAX_LEAF} votes either way")
    margins = np.full(len(steps), -1)
    np.maximum.at(margins, nodes[:, 0], np.abs(nodes[:, 1:3]).max(axis=1))
    for step, margin in (keep or {}).items():
        margins[step] = max(margins[step], margin)
    last_use = {int(step): len(steps) for step in np.flatnonzero(margins >= 0)}
    needed = _spread_margins(steps, fine, margins.tolist(), last_use)
    if (margin := max([0, *needed])) > MAX_MARGIN:
        raise ValueError(f"the features reach {margin} cells; the limit is {MAX_MARGIN}")
    planes, plane_count = _assign_planes(steps, fine, last_use, intake.channels)
    if plane_count > MAX_PLANES:
        raise ValueError(f"the steps hold {plane_count} planes at once; the limit is {MAX_PLANES}")

    rows = []
    taps: list[tuple[int, int, int, int]] = []
    for number, (kernel, amount, reads) in enumerate(steps):
        if number in last_use and kernel != CHANNEL:
            place = (planes[number], fine[number], needed[number])
            rows.append((KERNEL_CODES.index(kernel), *place, amount, len(taps), len(reads)))
            taps += reads
    rows.append((len(KERNELS), planes[-1], False, 0, forest.bias, len(taps), len(nodes)))
    table = np.concatenate([np.array(taps, np.intp).reshape(-1, 4), nodes])
    table[:, 0] = planes[table[:, 0]]
    tables = np.array(rows, np.int32), table.astype(np.int16), np.ascontiguousarray(forest.leaves)
    return Plan(intake, *tables, planes, plane_count, margin)


def _spread_margins(
    steps: tuple[Step, ...], fine: list[bool], margins: list[int], last_use: dict[int, int]
) -> list[int]:
    """Work back from the results. Steps that nothing needs stay out of `last_use`."""
    for number in reversed(range(len(steps))):
        if number in last_use:
            for source, dx, dy, _ in steps[number].taps:
                reach = margins[number] + span(dx, dy, fine[number])
                margins[source] = max(margins[source], reach)
                last_use.setdefault(source, number)
    return margins


def _assign_planes(
    steps: tuple[Step, ...], fine: list[bool], last_use: dict[int, int], channels: int
) -> tuple[NDArray[np.intp], int]:
    """Reuse the plane that was freed last, as it is still in the cache. A fine one takes four."""
    planes = np.zeros(len(steps) + 1, np.intp)
    free: dict[bool, list[int]] = {False: [], True: []}
    count = 4 * channels
    for number in sorted(last_use):
        kernel, amount, taps = steps[number]
        if kernel == CHANNEL:
            planes[number] = 4 * amount
        elif free[fine[number]]:
            planes[number] = free[fine[number]].pop()
        else:
            planes[number] = count
            count += 4 if fine[number] else 1
        for source in sorted({tap[0] for tap in taps}):
            if last_use[source] == number and steps[source].kernel != CHANNEL:
                free[fine[source]].append(planes[source])
    planes[-1] = count
    return planes, count + 1

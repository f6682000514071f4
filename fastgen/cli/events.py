"""`fastgen events`: corners and tracks from event cameras, and new detectors for them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fastgen.cli.common import (
    COUNT,
    INPUT,
    OUTPUT_FILE,
    OUTPUT_FOLDER,
    check_picture_name,
    csv_output,
    overwrite_option,
    progress_bar,
    refuse_to_overwrite,
)
from fastgen.cli.events_learn import search, simulate, train
from fastgen.files import keep_earlier

if TYPE_CHECKING:
    from fastgen.events.evaluate import Detection

F = TypeVar("F", bound=Callable[..., Any])

COMPARED = ("evharris", "arcstar", "evfast", "silc", "fast9", "steady_events")


def _options(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


reading_options = _options(
    click.option("--width", type=COUNT, help="Of the sensor, if the file does not say."),
    click.option("--height", type=COUNT, help="Likewise."),
    click.option("--columns", help="Their order in a table with no header, such as xypt."),
    click.option("--time-unit", type=click.Choice(["s", "ms", "us", "ns"]), help="Of a table."),
)
trail_option = click.option(
    "--trail-us",
    type=click.IntRange(min=0),
    default=0,
    help="First drop repeats at a pixel within this time; 0 keeps all.",
)
detector_options = _options(
    click.argument("recording", type=INPUT),
    click.option("--detector", default="steady_events", help="A shipped name or a file."),
    click.option("--threshold", type=float, show_default="the detector's own"),
    trail_option,
    click.option("--out", type=OUTPUT_FILE, show_default="standard output", help="A CSV file."),
    click.option("--plot", type=OUTPUT_FILE, help="A picture, such as plot.png."),
)
tracker_options = _options(
    click.option("--radius", type=COUNT, default=3, help="The tracker's reach in pixels."),
    click.option("--window-us", type=COUNT, default=7000, help="A track ends after this pause."),
    click.option("--length", type=COUNT, default=5, help="Corners that a position averages."),
)


@click.group(commands=[simulate, search, train])
def events() -> None:
    """Detect and track corners from event cameras."""


def _detections(
    recording: Path,
    detector: str,
    threshold: float | None,
    trail_us: int,
    outputs: Iterable[Path | None],
    reading: dict[str, Any],
) -> tuple[tuple[int, int], Iterator["Detection"]]:
    """Open a recording; return its sensor's size, and its chunks under a progress bar."""
    from fastgen.events.evaluate import detections
    from fastgen.events.scene import open_recording

    source = open_recording(recording, **reading)
    refuse_to_overwrite(outputs, [source.path, Path(detector), Path(detector, "detector.json")])
    found = detections(source, detector, trail_us, threshold)

    def counted() -> Iterator["Detection"]:
        total = corners = 0
        with progress_bar("Detecting") as update:
            for part in found:
                total, corners = total + len(part.events), corners + len(part.corners)
                update(0, f"{total:,} events")
                yield part
        click.echo(f"{corners:,} corners in {total:,} events", err=True)

    return (source.width, source.height), counted()


@events.command()
@detector_options
@reading_options
def detect(
    recording: Path,
    detector: str,
    threshold: float | None,
    trail_us: int,
    out: Path | None,
    plot: Path | None,
    **reading: Any,
) -> None:
    """Write the events of RECORDING that are corners, as t_us,x,y,p."""
    from fastgen.cli.events_pictures import Excerpt
    from fastgen.cli.rows import csv_rows

    check_picture_name(plot)
    size, found = _detections(recording, detector, threshold, trail_us, [out, plot], reading)
    excerpt = Excerpt(*size)
    with csv_output(out) as stream:
        stream.write("t_us,x,y,p\n")
        for part in found:
            stream.write(csv_rows([part.corners[name] for name in "txyp"]))
            if plot:
                excerpt.add(part.events, part.corners)
    if plot:
        excerpt.save_picture(plot)


@events.command()
@detector_options
@click.option("--animation", type=OUTPUT_FILE, help="The first tracks, as a .gif or .webp.")
@tracker_options
@reading_options
def track(
    recording: Path,
    detector: str,
    threshold: float | None,
    trail_us: int,
    out: Path | None,
    plot: Path | None,
    animation: Path | None,
    radius: int,
    window_us: int,
    length: int,
    **reading: Any,
) -> None:
    """Write the tracks of RECORDING's corners, as t_us,id,x,y."""
    from fastgen.cli.events_pictures import Excerpt
    from fastgen.cli.rows import csv_rows
    from fastgen.events import Tracker

    check_picture_name(plot)
    check_picture_name(animation, (".gif", ".webp"))
    outputs = [out, plot, animation]
    size, found = _detections(recording, detector, threshold, trail_us, outputs, reading)
    tracker, excerpt = Tracker(*size, radius, window_us, length), Excerpt(*size)
    with csv_output(out) as stream:
        stream.write("t_us,id,x,y\n")
        for part in found:
            points = tracker.process(part.corners)
            stream.write(csv_rows([points[name] for name in ("t", "id", "x", "y")]))
            if plot or animation:
                excerpt.add(part.events, points)
    if plot:
        excerpt.save_picture(plot)
    if animation:
        excerpt.save_animation(animation)


@events.command()
@click.argument("recordings", nargs=-1, required=True, type=INPUT)
@click.option("--detector", "detectors", multiple=True, default=COMPARED, help="Repeatable.")
@click.option("--out", type=OUTPUT_FOLDER, required=True, help="A folder for the report.")
@click.option("--region", type=INPUT, help="Measure only within this CSV's t,x1,y1,...,x4,y4.")
@click.option("--calibration", type=INPUT, help="A file of fx fy cx cy k1 k2 p1 p2 k3.")
@trail_option
@tracker_options
@reading_options
@overwrite_option
def evaluate(
    recordings: tuple[Path, ...],
    detectors: tuple[str, ...],
    out: Path,
    region: Path | None,
    calibration: Path | None,
    trail_us: int,
    radius: int,
    window_us: int,
    length: int,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Compare detectors by their tracks on RECORDINGS of a plane (files or folders)."""
    keep_earlier(out / "report.html", overwrite)

    from dataclasses import replace

    from fastgen.cli.events_report import compare
    from fastgen.events.designs import load_design
    from fastgen.events.evaluate import Settings
    from fastgen.events.scene import load_scene, read_camera, read_region

    designs = {name: load_design(name) for name in detectors}
    scenes = [load_scene(path, **reading) for path in recordings]
    if region:
        scenes = [replace(scene, region=read_region(region)) for scene in scenes]
    if calibration:
        scenes = [replace(scene, camera=read_camera(calibration)) for scene in scenes]
    compare(scenes, designs, Settings(trail_us, radius, window_us, length), out)

"""Event cameras: read recordings, detect corners, and track them."""

from fastgen.events.detect import EventDetector, detector
from fastgen.events.readers import Stream, read, stream
from fastgen.events.recording import EVENT, Recording, from_columns
from fastgen.events.surfaces import Decaying, LatestTime, SpeedInvariant, TrailFilter
from fastgen.events.track import Tracker

__all__ = [
    "EVENT",
    "Decaying",
    "EventDetector",
    "LatestTime",
    "Recording",
    "SpeedInvariant",
    "Stream",
    "Tracker",
    "TrailFilter",
    "detector",
    "from_columns",
    "read",
    "stream",
]

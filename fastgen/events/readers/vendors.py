"""The cameras' own formats: Prophesee's DAT and RAW, and iniVation's AEDAT 2 and 4.

faery decodes EVT2 and AEDAT 4. It refuses DAT of type 0 and AEDAT 2, which are plain records, and
it gives wrong times after the stray time words that EVT3 sensors send once a millisecond.
"""

import importlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastgen.events.readers.columns import Hints, Source, unwrap
from fastgen.events.recording import CHUNK, EVENT, MAX_SIDE, Events, from_columns, join
from fastgen.native import load_template

_TEXT_LINE = re.compile(rb"[^\x00-\x08\x0e-\x1f]*\n")
_LAST_HEADER_LINES = ("% end", "#end of ascii header")
_PROPHESEE_SENSORS = {"gen3": (640, 480), "gen4": (1280, 720), "imx636": (1280, 720)}
_JAER_SENSORS = {
    "dvs128": (128, 128),
    "davis240": (240, 180),
    "davis346": (346, 260),
    "davis640": (640, 480),
}
_RAW_WORD_BYTES = {"2": 4, "3": 2}


def extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ValueError(
            f"this format needs {name}; install fastgen with its `events` extra"
        ) from error


def _header(path: Path, mark: bytes) -> tuple[str, int]:
    """The header in lower case, and its length. The first record may start with the mark too."""
    lines, length = [""], 0
    with path.open("rb") as file:
        while lines[-1] not in _LAST_HEADER_LINES:
            line = file.readline(1 << 20)
            if not (line.startswith(mark) and _TEXT_LINE.fullmatch(line)):
                break
            lines.append(line.decode("latin-1").strip().lower())
            length += len(line)
    return "\n".join(lines), length


def _check_whole(path: Path, start: int, record_bytes: int) -> None:
    size = path.stat().st_size
    if spare := (size - start) % record_bytes:
        raise ValueError(
            f"the file is cut in the middle of a record; its first {size - spare} bytes are whole, "
            "so truncate a copy to that length to read them"
        )


def _records(path: Path, start: int, word: str) -> Iterator[NDArray[np.uint32]]:
    """Blocks of records that are two 32-bit words each."""
    with path.open("rb") as file:
        file.seek(start)
        while data := file.read(8 * CHUNK):
            yield np.frombuffer(data, word).astype(np.uint32, copy=False).reshape(-1, 2)


def _prophesee_size(header: str) -> tuple[int, int] | None:
    width, height = (re.search(rf"\b{side}[ =](\d+)", header) for side in ("width", "height"))
    if width and height:
        return int(width[1]), int(height[1])
    if geometry := re.search(r"geometry (\d+)x(\d+)", header):
        return int(geometry[1]), int(geometry[2])
    sensor = re.search(rf"plugin_name \w*?({'|'.join(_PROPHESEE_SENSORS)})", header)
    return _PROPHESEE_SENSORS[sensor[1]] if sensor else None


def open_dat(path: Path, _: Hints) -> Source:
    header, start = _header(path, b"% ")
    with path.open("rb") as file:
        file.seek(start)
        kind_and_size = file.read(2)
    if not start or kind_and_size not in (b"\x00\x08", b"\x0c\x08"):
        raise ValueError("this is not a Prophesee DAT file of change events (type 0 or 12)")
    _check_whole(path, start + 2, 8)
    x_bits, y_bits = (14, 14) if re.search(r"version 2\b", header) else (9, 8)

    def decode(records: NDArray[np.uint32]) -> Events:
        t, address = records.T
        x, y = address & (2**x_bits - 1), (address >> x_bits) & (2**y_bits - 1)
        return from_columns(t, x, y, (address >> (x_bits + y_bits)) & 1)

    return Source(
        _prophesee_size(header), lambda: unwrap(map(decode, _records(path, start + 2, "<u4")))
    )


def open_raw(path: Path, _: Hints) -> Source:
    header, start = _header(path, b"% ")
    version = re.search(r"% (?:evt |format evt)([23])(?:\.0)?(?![.\d])", header)
    if not version:
        raise ValueError("the header does not name the encoding EVT 2.0 or EVT 3.0")
    _check_whole(path, start, _RAW_WORD_BYTES[version[1]])
    if version[1] == "3":
        return Source(_prophesee_size(header), lambda: _evt3_chunks(path, start))
    evt = extra("faery.extension").evt

    def packets() -> Iterator[NDArray[Any]]:
        # The widest sensor that the encoding allows, so that faery drops nothing.
        with evt.Decoder(path, (MAX_SIDE, MAX_SIDE), "evt2") as decoder:
            yield from (packet["events"] for packet in decoder if "events" in packet)

    return Source(_prophesee_size(header), lambda: _from_faery(packets))


def _evt3_chunks(path: Path, start: int) -> Iterator[Events]:
    library = load_template("events/evt3")
    state, events = library.ffi.new("decoder *", [-1]), np.zeros(12 * CHUNK + 1, EVENT)
    with path.open("rb") as file:
        file.seek(start)
        while len(words := np.fromfile(file, "<u2", CHUNK).astype(np.uint16, copy=False)):
            pointer = library.pointer
            count = library.functions.decode(state, pointer(words), len(words), pointer(events))
            if count < 0:
                raise ValueError("the file is damaged: it holds a word that EVT 3.0 lacks")
            yield join([events[:count]])


def open_aedat(path: Path, _: Hints) -> Source:
    with path.open("rb") as file:
        magic = file.read(12)
    if magic == b"#!AER-DAT2.0":
        return _open_aedat2(path)
    if magic == b"#!AER-DAT4.0":
        return _open_aedat4(path)
    raise ValueError("this is not an AEDAT file of version 2.0 or 4.0")


def _open_aedat2(path: Path) -> Source:
    header, start = _header(path, b"#")
    _check_whole(path, start, 8)
    chip = re.search(r"aechip: *\S*?(\w+)$", header, re.MULTILINE)
    # Files older than the AEChip line come from the DVS128; `decode` checks that they do.
    name = next((n for n in _JAER_SENSORS if n in chip[1]), None) if chip else "dvs128"
    if name is None:
        raise ValueError(f"AEDAT 2 can be read for these chips only: {', '.join(_JAER_SENSORS)}")
    width, height = _JAER_SENSORS[name]

    def decode(records: NDArray[np.uint32]) -> Events:
        if name == "dvs128":
            if records[:, 0].max() >> 16:
                raise ValueError("the addresses are not a DVS128's; the header must name the chip")
            address, t = records[records[:, 0] & 0x8000 == 0].view(np.int32).T  # no sync pulses
            x, y, p = (address >> 1) & 127, (address >> 8) & 127, ~address & 1
        else:  # leave out grey levels, inertial samples and external pulses
            address, t = records[records[:, 0] & 0x80000400 == 0].view(np.int32).T
            x, y, p = (address >> 12) & 1023, (address >> 22) & 511, (address >> 11) & 1
        return from_columns(t.view(np.uint32), width - 1 - x, height - 1 - y, p)

    return Source((width, height), lambda: unwrap(map(decode, _records(path, start, ">u4"))))


def _open_aedat4(path: Path) -> Source:
    aedat = extra("faery.extension").aedat
    with _faery_errors(), aedat.Decoder(path) as decoder:
        cameras = [track for track in decoder.tracks() if track.data_type == "events"]
    if len(cameras) != 1:
        raise ValueError(f"expected one stream of events, but found {len(cameras)}")

    def packets() -> Iterator[NDArray[Any]]:
        with aedat.Decoder(path) as decoder:
            yield from (packet for track, packet in decoder if track.id == cameras[0].id)

    return Source(cameras[0].dimensions, lambda: _from_faery(packets))


@contextmanager
def _faery_errors() -> Iterator[None]:
    try:
        yield
    except (GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in its Rust code is no Exception
        raise ValueError(f"the file is damaged ({error})") from error


def _from_faery(packets: Callable[[], Iterator[NDArray[Any]]]) -> Iterator[Events]:
    """Packets may hold a few events each, so gather them into chunks."""
    pending: list[Events] = []
    count = 0
    with _faery_errors():
        for packet in packets():
            events = np.zeros(len(packet), EVENT)
            for ours, theirs in zip("txyp", ("t", "x", "y", "on"), strict=True):
                events[ours] = packet[theirs]
            pending.append(events)
            count += len(events)
            if count >= CHUNK:
                yield join(pending)
                pending, count = [], 0
    yield join(pending)

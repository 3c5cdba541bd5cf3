"""LAS files built byte by byte, so that they hold what no library would write."""

import io
import struct

import laspy
import lazrs
import numpy as np


def record(user, number, data, extended=False):
    form = "<H16sHQ32s" if extended else "<H16sHH32s"
    return struct.pack(form, 0xAABB, user, number, len(data), "Gelände".encode("latin-1")) + data


def descriptor(name, kind, options=6, scale=0.0, offset=0.0):
    """Of extra bytes, with statistics that no tool would compute."""
    numbers = struct.pack("<9q6d", *range(9), *[scale] * 3, *[offset] * 3)
    return struct.pack("<2xBB32s4x", kind, options, name.encode()) + numbers + bytes(32)


def random_rows(count, point_format, extra=0):
    size = laspy.PointFormat(point_format).size + extra
    return np.random.default_rng(0).integers(0, 256, (count, size), np.uint8)


def build(
    path,
    rows,
    point_format=6,
    minor=4,
    vlrs=(),
    evlrs=(),
    blocks=None,  # of a LAZ: the points in all blocks, or a list for each
    bounds=((0, 0, 0), (1e6, 1e6, 100)),
    encoding=1,
):
    """The last EVLR is where the pointer to the waveforms leads."""
    vlrs, size = list(vlrs), rows.shape[1]
    if compressed := path.suffix == ".laz":
        extra = size - laspy.PointFormat(point_format).size
        varied = isinstance(blocks, list)
        laszip = bytearray(
            lazrs.LazVlr.new_for_compression(point_format, extra, varied).record_data()
        )
        if isinstance(blocks, int):
            struct.pack_into("<I", laszip, 12, blocks)
        vlrs.insert(0, record(b"laszip encoded", 22204, bytes(laszip)))
    header_size = {3: 235, 4: 375}.get(minor, 227) + 3
    start = header_size + len(b"".join(vlrs)) + 2
    body = io.BytesIO()
    body.write(bytes(header_size - 3) + b"own" + b"".join(vlrs) + b"\xdd\xcc")
    if compressed:
        compressor = lazrs.LasZipCompressor(body, lazrs.LazVlr(bytes(laszip)))
        if varied:
            compressor.compress_chunks(
                [part.tobytes() for part in np.split(rows, np.cumsum(blocks)[:-1])]
            )
        else:
            compressor.compress_many(rows.tobytes())
        compressor.done()
    else:
        body.write(rows.tobytes())
    data = bytearray(body.getvalue())
    texts = "Société".encode(), "Vermeß".encode("latin-1")
    struct.pack_into("<4sHH16sBB32s32s", data, 0, b"LASF", 7, encoding, b"id" * 8, 1, minor, *texts)
    legacy = len(rows) * (point_format < 6)
    form = point_format + 128 * compressed
    struct.pack_into("<HHHIIBHI", data, 90, 0, 0, header_size, start, len(vlrs), form, size, legacy)
    struct.pack_into(
        "<12d", data, 131, 0.01, 0.001, 0.25, 7e5, 6e6, -3, *np.array(bounds)[::-1].T.flat
    )
    if evlrs:
        struct.pack_into("<Q", data, 227, len(data) + len(b"".join(evlrs[:-1])))
    if minor == 4:
        struct.pack_into("<QIQ", data, 235, len(data) * bool(evlrs), len(evlrs), len(rows))
    path.write_bytes(data + b"".join(evlrs))
    return path


def patch(path, offset, form, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(form, data, offset, *values)
    path.write_bytes(data)
    return path


def peek(path, offset, form):
    return struct.unpack_from(form, path.read_bytes(), offset)[0]

"""Frames, as dictionaries with a "type" and the fields of the layout below. One marked "?" may be absent."""

from __future__ import annotations

import io
import ipaddress
from typing import Any

Frame = dict[str, Any]

_TERMS = {"maximumMessageSize": "u32", "meshPort": "u16", "addresses": "addresses"}
_HEAD = {"kind": "u8", "flags": "u8", "subject": "u64", "amount": "u64", "name": "name"}
_CHANNEL_KINDS = {
    2: {"items": "u32", "files": "u32", "folders": "u32", "skipped": "u32", "size": "u64", "stamp": "32"},
}
_LAYOUTS: dict[str, tuple[int, dict[str, str]]] = {
    "close": (1, {"reason": "u8", "messagesReceived": "u64", "text": "text"}),
    "ping": (2, {"token": "u64"}),
    "pong": (3, {"token": "u64", "messagesReceived": "u64"}),
    "invite": (4, {"flags": "u8", "timeoutMilliseconds": "u32", **_TERMS}),
    "context": (5, {"bytes": "rest"}),
    "accept": (6, _TERMS),
    "confirm": (7, {"addresses": "addresses?"}),
    "message": (8, {"totalSize": "u32", "bytes": "rest"}),
    "more": (9, {"bytes": "rest"}),
    "credit": (10, {"channel": "u32", "amount": "u32"}),
    "open": (11, {"channel": "u32", "kind": "u8", "name": "name"}),
    "data": (12, {"channel": "u32", "bytes": "rest"}),
    "finish": (13, {"channel": "u32"}),
    "reset": (14, {"channel": "u32", "reason": "u8", "text": "text"}),
    "reveal": (15, {"nonce": "32"}),
    "finishSeen": (16, {"channel": "u32"}),
    "parcel": (17, {"number": "u32", "size": "u32", **_HEAD, "bytes": "rest"}),
    "parcelMore": (18, {"number": "u32", "bytes": "rest"}),
    "parcelDrop": (19, {"number": "u32"}),
    "datagramKey": (128, {"port": "u16", "key": "32"}),
    "probeSeen": (129, {}),
    "introduce": (130, {"fingerprint": "32", "meshPort": "u16", "addresses": "addresses"}),
    "resumable": (131, {"port": "u16", "token": "16", "instance": "16", "flags": "u8?"}),
    "resume": (132, {"token": "16", "generation": "u64", "framesReceived": "u64", "addresses": "addresses"}),
    "receipt": (133, {"framesReceived": "u64", "messagesReceived": "u64"}),
    "series": (134, {"series": "u64", "first": "u64", "missed": "u64?"}),
    "ticket": (135, {"secret": "16"}),
    "clock": (136, {"nanoseconds": "u64"}),
}
_NAMES = {number: name for name, (number, _) in _LAYOUTS.items()}
TYPES = list(_LAYOUTS)
NUMBERED = {_NAMES[number] for number in (*range(8, 15), *range(16, 20), 130, 134)}


class ProtocolError(Exception):
    """The other side broke a rule of the protocol."""


def frame(type_: str, /, **fields: Any) -> Frame:
    return {"type": type_, **fields}


def encode(frame: Frame) -> bytes:
    """A frame of type "unknown" has a `number`. Any frame may have `extra` bytes, as from a later version."""
    number, layout = _LAYOUTS.get(frame["type"]) or (frame["number"], {})
    if frame["type"] == "open":
        layout = layout | _CHANNEL_KINDS.get(frame["kind"], {})
    layout = {key: kind.rstrip("?") for key, kind in layout.items() if key in frame or not kind.endswith("?")}
    body = b"".join(_write(kind, frame[key]) for key, kind in layout.items()) + frame.get("extra", b"")
    return bytes([number]) + len(body).to_bytes(2) + body


def decode(content: bytes) -> list[Frame]:
    if not content:
        raise ProtocolError("a record without a frame")
    frames, source = [], io.BytesIO(content)
    while source.tell() < len(content):
        number = _read("u8", source)
        body = io.BytesIO(_take(source, _read("u16", source)))
        if name := _NAMES.get(number):
            decoded = frame(name, **_read_fields(_LAYOUTS[name][1], body))
            if name == "open":
                decoded |= _read_fields(_CHANNEL_KINDS.get(decoded["kind"], {}), body)
        elif number >= 128:
            decoded = frame("unknown", number=number)
        else:
            raise ProtocolError(f"unknown frame type {number}")
        if extra := body.read():
            decoded["extra"] = extra
        frames.append(decoded)
    return frames


def _read_fields(layout: dict[str, str], body: io.BytesIO) -> dict[str, Any]:
    return {
        key: _read(kind.rstrip("?"), body)
        for key, kind in layout.items()
        if not kind.endswith("?") or body.tell() < len(body.getvalue())
    }


def _write(kind: str, value: Any) -> bytes:
    match kind:
        case "rest" | "16" | "32":
            return value
        case "text":
            return value.encode()
        case "name":
            return _counted(value.encode())
        case "addresses":
            return bytes([len(value)]) + b"".join(_counted(ipaddress.ip_address(each).packed) for each in value)
    return value.to_bytes(int(kind[1:]) // 8)


def _read(kind: str, source: io.BytesIO) -> Any:
    match kind:
        case "rest":
            return source.read()
        case "16" | "32":
            return _take(source, int(kind))
        case "text":
            return source.read().decode()
        case "name":
            return _take(source, _read("u8", source)).decode()
        case "addresses":
            return [str(ipaddress.ip_address(_take(source, _read("u8", source)))) for _ in range(_read("u8", source))]
    return int.from_bytes(_take(source, int(kind[1:]) // 8))


def _counted(value: bytes) -> bytes:
    return bytes([len(value)]) + value


def _take(source: io.BytesIO, count: int) -> bytes:
    if len(value := source.read(count)) < count:
        raise ProtocolError("a field overruns its frame, or a frame its record")
    return value

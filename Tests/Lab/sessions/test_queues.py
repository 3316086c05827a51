"""Sessions behind a bottleneck: its queue is not silence, and a stream does not bury messages."""

from __future__ import annotations

import random
import statistics
import threading
import time
from contextlib import suppress
from functools import partial

import pytest

from lab import polling
from link_meters import TcpEcho, iperf3_mbit, round_trip
from python_peer.handshake import Party
from python_peer.resumption import ResumablePeer
from python_peer.wire import EndedError
from session_setup import MIB, advertise, connect, dial, echoes
from slow_link import slow_link, use_cubic

FULL = pytest.mark.full


@pytest.mark.parametrize(("size", "mbit"), [(3_750_000, 1), pytest.param(60_000, 0.016, marks=FULL)])
def test_a_file_gets_through_a_queue_as_deep_as_the_timeout(lab, a, b, size, mbit):
    slow_link(lab, a, delay=15, mbit=mbit, queue_ms=4000)
    use_cubic(a, b)
    content = random.Random(9).randbytes(size)
    (lab.dir / "a.bin").write_bytes(content)
    # The 30 s that a transfer gets by default would hide the fault.
    alice = advertise(a, "--save-to", lab.dir / "inbox", "--once", "--patience", 4)
    start = time.monotonic()
    connect(b, a.ipv4, "--file", lab.dir / "a.bin", "--patience", 4).wait(timeout=120)
    seconds, interruptions = time.monotonic() - start, len(alice.all("interrupted"))
    print(f"{seconds:.1f} s, of which the link needs {size * 8 / mbit / 1e6:.0f}; {interruptions} interruptions")
    alice.wait()
    assert (lab.dir / "inbox/a.bin").read_bytes() == content


class Download:
    """Reads an endless stream from peertool as fast as it comes."""

    def __init__(self, python: ResumablePeer) -> None:
        self.bytes = 0
        self._python, self._stream = python, python.open_channel("peertool.source")
        python.give_credit(self._stream, 2 * MIB)  # as much as peertool gives, so that credit holds nothing back
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        with suppress(EndedError, TimeoutError):
            while piece := self._python.read(self._stream, 16_384):
                self.bytes += len(piece)


@pytest.mark.parametrize("mbit", [pytest.param(1, marks=FULL), 2, 10, pytest.param(50, marks=FULL)])
def test_a_message_overtakes_a_stream_that_still_fills_the_link(lab, a, b, mbit):
    slow_link(lab, a, delay=15, mbit=mbit, queue_ms=50)
    use_cubic(a, b)
    yardstick = iperf3_mbit(a, b, seconds=4)
    advertise(a, "--echo")
    with ResumablePeer(dial(b, a), Party(), is_inviter=True) as python, TcpEcho(b, a) as second:
        python.invite()
        download = Download(python)
        for _ in polling("slow start to end and the queues to fill"):
            if download.bytes > 2.5 * mbit * 1e6 / 8:
                break
        start, earlier, samples = time.monotonic(), download.bytes, []
        while time.monotonic() - start < 6:
            samples.append((round_trip(partial(echoes, python)), round_trip(second.exchange)))
        rate = (download.bytes - earlier) * 8 / (time.monotonic() - start) / 1e6
    ours, plain = (statistics.median(each) * 1000 for each in zip(*samples, strict=True))
    print(f"{mbit} Mbit: message {ours:.0f} ms, second connection {plain:.0f} ms")
    print(f"{mbit} Mbit: stream {rate:.2f} Mbit/s, iperf3 {yardstick:.2f} Mbit/s")
    assert ours <= 2 * plain
    assert rate > 0.7 * yardstick

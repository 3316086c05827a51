"""The lab's slow links are as slow as they claim, or the tests that use them would prove nothing."""

import statistics

from link_meters import TcpEcho, iperf3_mbit, round_trip
from slow_link import slow_link, use_cubic


def test_a_slow_link_has_its_delay_its_rate_and_cubic_also_after_a_change_of_address(lab, a, b):
    slow_link(lab, a, delay=25, jitter=5, mbit=4, queue_ms=50)
    use_cubic(a, b)
    a.change_addresses()
    with TcpEcho(b, a) as echo:
        assert 0.04 < statistics.median(round_trip(echo.exchange) for _ in range(11)) < 0.09
        for host in (a, b):
            assert " cubic " in host.run(["ss", "-Htni", "state", "established"]).stdout
    assert 2 < iperf3_mbit(a, b, seconds=2) < 4.2

"""Discovery on the networks that only a kernel can show: odd interfaces, changing ones, a shared port, loss."""

import signal
import socket

import pytest

import peertool
from discovery_setup import browse, ip, publish, wait_for_addresses
from lab import Service, polling
from mdns_station import Station
from peertool import Program


def test_ipv6_only_with_an_address_that_can_be_dialled(a, b):
    for host in (a, b):
        ip(host, "addr flush dev eth0 scope global", "addr del 127.0.0.1/8 dev lo")
    publish(a)
    [address] = browse(b).wait_for("found")["addresses"]
    assert address == f"{a.ipv6}%eth0"
    peertool.start(a, "advertise", "talk", "--name", "alice", "--accept", "all", "--echo")
    talk = peertool.run(b, "connect", "talk", "alice", "--send", "hello", "--wait", 1, "--json")
    assert talk.all("message", text="hello")


def test_ipv4_only_with_ipv6_turned_off(a, b):
    for host in (a, b):
        host.run(["sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6"])
    publisher = publish(a)
    assert browse(b).wait_for("found")["addresses"] == [a.ipv4]
    assert publisher.stderr == ""


def test_a_tentative_address_is_published_only_once_it_is_valid(a, b):
    a.run(["sh", "-c", "cd /proc/sys/net/ipv6/conf/eth0; echo 1 > accept_dad; echo 8 > dad_transmits"])
    ip(a, "addr add 2001:db8::1/64 dev eth0")
    browser = browse(b)
    publish(a)
    found = browser.wait_for("found")
    still_tentative = "tentative" in a.run(["ip", "addr", "show", "eth0"]).stdout
    assert not still_tentative or "2001:db8::1" not in found["addresses"]
    wait_for_addresses(browser, a.ipv4, "2001:db8::1", f"{a.ipv6}%eth0")


def test_each_of_two_lans_is_told_only_its_own_addresses(lab, a, b):
    far = lab.add_host(lab.add_lan())
    second = a.join(lab.lans[1])
    publish(a)
    assert browse(b).wait_for("found")["addresses"] == [a.ipv4, f"{a.ipv6}%eth0"]
    assert browse(far).wait_for("found")["addresses"] == [second.ipv4, f"{second.ipv6}%eth0"]


def test_namesakes_on_two_lans_are_two_services_with_their_own_scopes(lab, a, b):
    far = lab.add_host(lab.add_lan())
    b.join(lab.lans[1])
    publish(a)
    publish(far)
    found = peertool.run(b, "browse", "demo", "--json", "--count", 2).all("found", name="Demo")
    assert {each["addresses"][-1] for each in found} == {f"{a.ipv6}%eth0", f"{far.ipv6}%eth1"}


def test_two_interfaces_on_one_lan_keep_their_names(a, b):
    ip(
        a,
        "link add eth1 link eth0 type macvlan mode bridge",
        "link set eth1 addrgenmode none",
        "addr add 192.0.2.101/24 dev eth1",
        "addr add fe80::1:101/64 dev eth1 nodad",
        "link set eth1 up",
    )
    with Station(b, socket.AF_INET6) as station:
        publisher = publish(a)
        packets = station.wait_for_silence()
    assert {packet.source for packet in packets} == {a.ipv6, "fe80::1:101"}
    assert len({name for packet in packets for name, _ in packet.questions}) == 2
    assert [each["name"] for each in publisher.events] == ["Demo"]


def test_a_link_that_appears_late_is_used_on_both_sides(lab, a):
    late = lab.add_host(plugged=False)
    browsers = [browse(a), browse(late)]
    publish(a, name="Early")
    publish(late, name="Late")
    late.join(lab.lans[0])
    for browser in browsers:
        browser.wait_for("found", name="Early")
        browser.wait_for("found", name="Late")


def test_services_go_with_the_link_and_return_with_it(a, b):
    publish(a)
    browser = browse(b)
    browser.wait_for("found")
    ip(b, "link set eth0 down")
    browser.wait_for("lost")
    ip(b, "link set eth0 up")
    browser.wait_for("found", addresses=[a.ipv4, f"{a.ipv6}%eth0"])


def test_a_link_that_bounces_unseen_is_probed_again(a, b):
    ip(a, "addr flush dev eth0 scope link")
    with Station(b) as station:
        publisher = publish(a)
        station.wait_for_silence()
        publisher.process.send_signal(signal.SIGSTOP)  # so that the interface looks unchanged afterwards
        ip(a, "link set eth0 down", "link set eth0 up")
        for _ in polling("the carrier"):
            if "state UP" in a.run(["ip", "link", "show", "eth0"]).stdout:
                break
        publisher.process.send_signal(signal.SIGCONT)
        station.wait_for(lambda packet: packet.authorities)
        station.wait_for(lambda packet: packet.is_response)


def test_a_new_address_replaces_the_old_one(a, b):
    publish(a)
    browser = browse(b)
    browser.wait_for("found")
    ip(a, f"addr del {a.ipv4}/24 dev eth0", "addr add 192.0.2.77/24 dev eth0")
    wait_for_addresses(browser, "192.0.2.77", f"{a.ipv6}%eth0")


def test_namesakes_part_when_their_lans_merge(a, b):
    a.partition()
    publishers = [publish(a), publish(b)]
    with Station(b) as station:
        station.wait_for_silence()
    a.heal()
    browser = browse(b)
    browser.wait_for("found", name="Demo (2)")
    for _ in polling("a rename"):
        if sorted(each.events[-1]["name"] for each in publishers) == ["Demo", "Demo (2)"]:
            break


def test_more_than_twenty_interfaces_are_all_joined(lab, a):
    many = lab.add_host(plugged=False)
    for n in range(15):
        ip(many, f"link add v{n}a type veth peer name v{n}b")
        for end, number in [("a", 2 * n), ("b", 2 * n + 1)]:
            ip(many, f"addr add 10.{number}.0.1/24 dev v{n}{end}", f"link set v{n}{end} addrgenmode none up")
    many.join(lab.lans[0])  # the interface with the highest index
    publisher = publish(many, "-4")
    assert many.run(["ip", "-4", "maddr"]).stdout.count("224.0.0.251") == 32
    assert publisher.stderr == ""
    assert peertool.run(a, "query", "Demo._demo._tcp.local", "SRV", "--count", 1).stdout
    publish(a, name="Other")
    browse(many, "-4").wait_for("found", name="Other")


def test_a_send_failure_on_one_interface_is_reported_once_and_stops_nothing(lab, a, b):
    a.join(lab.add_lan())
    a.firewall("output", 'oifname "eth1" udp dport 5353 drop')
    publisher = publish(a, "-4")
    browse(b).wait_for("found")
    assert publisher.stderr.count("cannot send IPv4 on eth1") == 1


def test_a_join_failure_is_reported_and_the_other_family_goes_on(a, b):
    a.run(["sh", "-c", "echo 0 > /proc/sys/net/ipv4/igmp_max_memberships"])
    publisher = publish(a)
    browse(b).wait_for("found")
    assert "cannot join the IPv4 group on eth0" in publisher.stderr


@pytest.mark.parametrize("avahi_first", [True, False])
def test_avahi_and_two_of_ours_share_one_machine(a, b, avahi_first):
    services = [Service("Theirs", "_demo._tcp", 1)]
    if avahi_first:
        a.start_avahi(services)
    publishers = [publish(a, name="One"), publish(a, name="Two")]
    if not avahi_first:
        a.start_avahi(services)
    for host in (a, b):
        found = peertool.run(host, "browse", "demo", "--json", "--count", 3).all("found")
        assert {each["name"] for each in found} == {"One", "Two", "Theirs"}
    watcher = Program(a, ["stdbuf", "-oL", "avahi-browse", "-rp", "_demo._tcp"])
    for name in ("One", "Two"):
        watcher.wait_for_text(f"=;eth0;IPv4;{name};")
    for publisher in publishers:
        publisher.stop()
        assert len(publisher.events) == 1
    assert a.ipv4 in peertool.run(b, "resolve", "h1.local").stdout
    assert "conflict" not in (a.dir / "avahi.log").read_text().lower()


def test_we_yield_a_name_to_avahi_and_avahi_to_us(a, b):
    publish(a, name="Ours")
    b.start_avahi([Service("Ours", "_demo._tcp", 1), Service("Theirs", "_demo._tcp", 2)])
    assert publish(a, name="Theirs").all("published", name="Theirs (2)")
    browse(a).wait_for("found", name="Ours #2", port=1)


def test_thirty_percent_loss_hides_no_service(a, b):
    lines = "".join(f'{{"name":"Service {n}","type":"demo","port":1}}\n' for n in range(200))
    (a.dir / "services").write_text(lines)
    a.loss(30)
    with Station(b) as station:
        peertool.start(a, "publish", "--from", a.dir / "services", "--json").wait_for_text("published", count=200)
        station.wait_for_silence()
    browser = browse(b)
    browser.wait_for_text('"found"', count=200, timeout=150)
    assert len({each["name"] for each in browser.all("found")}) == 200

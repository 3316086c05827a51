"""A peer that also subscribes and publishes.

volume = bob.subscribe("volume")
print(bob.next_value(volume).body)
bob.publish("battery", b"80", flags=LATEST)
"""

from __future__ import annotations

import itertools
import socket
from collections import Counter, deque
from dataclasses import dataclass, field
from enum import IntEnum

from .calls import CallingPeer
from .frames import ProtocolError
from .handshake import Party
from .parcels import LATEST, Kind, Parcel

CREDIT, OVERHEAD = 1 << 20, 64
MAXIMUM_SUBSCRIPTIONS = 256
_MAXIMUM_WAITING_BYTES = 32 << 20


class Reason(IntEnum):
    TOO_FAR_BEHIND = 0
    TOO_LARGE = 1
    TOO_MANY = 2


@dataclass
class Subscription:
    """One of ours."""

    number: int
    earlier_values: int | None = None  # the count in `subscribed`
    end: int | None = None  # the reason in `ended`
    unread: deque[Parcel] = field(default_factory=deque)
    allowance: int = CREDIT


@dataclass
class _Subscriber:
    topic: str
    credit: int = CREDIT
    reliable: deque[Parcel] = field(default_factory=deque)
    latest: Parcel | None = None
    awaits_taken: bool = False


class TopicPeer(CallingPeer):
    def __init__(self, tcp: socket.socket, party: Party, *, is_inviter: bool, port: int = 0) -> None:
        self._subscription_numbers = itertools.count(1)
        self._subscriptions: dict[int, Subscription] = {}
        self._subscribers: dict[int, _Subscriber] = {}
        self._current: dict[str, tuple[bytes, int]] = {}
        self._reliable_counts: Counter[str] = Counter()
        super().__init__(tcp, party, is_inviter=is_inviter, port=port)

    def subscribe(self, topic: str) -> Subscription:
        """Returns once the publisher has answered."""
        if not self.has_parcels:
            raise ValueError("the other side has no topics")
        ours = Subscription(next(self._subscription_numbers))
        self._subscriptions[ours.number] = ours
        self.send_parcel(Parcel(Kind.SUBSCRIBE, ours.number, name=topic))
        self.wait("subscribed", lambda: ours.earlier_values is not None or ours.end is not None)
        return ours

    def unsubscribe(self, ours: Subscription) -> None:
        with self._changed:
            self._subscriptions.pop(ours.number, None)
        self.send_parcel(Parcel(Kind.UNSUBSCRIBE, ours.number))

    def next_value(self, ours: Subscription) -> Parcel | None:
        """None once the publisher has ended the subscription."""
        self.wait("value", lambda: ours.unread or ours.end is not None)
        with self._changed:
            if not ours.unread:
                return None
            value = ours.unread.popleft()
            if not value.flags & LATEST:
                ours.allowance += len(value.body) + OVERHEAD
                self.send_parcel(Parcel(Kind.TAKEN, ours.number, len(value.body) + OVERHEAD))
        return value

    def await_subscriber(self, topic: str) -> int:
        """Returns the number of its subscription."""
        return self.wait("subscribe", lambda: [n for n, each in self._subscribers.items() if each.topic == topic])[0]

    def publish(self, topic: str, body: bytes, *, flags: int = 0) -> None:
        with self._changed:
            if flags & LATEST:
                self._current[topic] = (body, flags)
            else:
                self._reliable_counts[topic] += 1
            for number in [n for n, each in self._subscribers.items() if each.topic == topic]:
                self._offer(number, body, flags)

    def end_subscription(self, number: int, reason: int) -> None:
        with self._changed:
            self._subscribers.pop(number, None)
            self.send_parcel(Parcel(Kind.ENDED, number, reason))

    def _take(self, parcel: Parcel) -> None:
        ours, theirs = self._subscriptions.get(parcel.subject), self._subscribers.get(parcel.subject)
        match parcel.kind:
            case Kind.SUBSCRIBED if ours:
                ours.earlier_values = parcel.amount
            case Kind.VALUE if ours:
                self._receive(ours, parcel)
            case Kind.ENDED if ours:
                ours.end = parcel.amount
                del self._subscriptions[parcel.subject]
            case Kind.SUBSCRIBE:
                self._admit(parcel.subject, parcel.name)
            case Kind.UNSUBSCRIBE if theirs:
                del self._subscribers[parcel.subject]
            case Kind.TAKEN if theirs:
                if parcel.flags & LATEST:
                    theirs.awaits_taken = False
                else:
                    theirs.credit += parcel.amount
                self._send_what_may_go(theirs)
            case _:
                super()._take(parcel)

    def _receive(self, ours: Subscription, value: Parcel) -> None:
        if value.flags & LATEST:
            ours.unread = deque(each for each in ours.unread if not each.flags & LATEST)
            self.send_parcel(Parcel(Kind.TAKEN, ours.number, flags=LATEST))
        elif ours.allowance <= 0:
            raise ProtocolError("a value without credit")
        else:
            ours.allowance -= len(value.body) + OVERHEAD
        ours.unread.append(value)

    def _admit(self, number: int, topic: str) -> None:
        if number in self._subscribers or len(self._subscribers) == MAXIMUM_SUBSCRIPTIONS:
            return self.end_subscription(number, Reason.TOO_MANY)
        self._subscribers[number] = _Subscriber(topic)
        self.send_parcel(Parcel(Kind.SUBSCRIBED, number, self._reliable_counts[topic]))
        if topic in self._current:
            self._offer(number, *self._current[topic])
        return None

    def _offer(self, number: int, body: bytes, flags: int) -> None:
        theirs, value = self._subscribers[number], Parcel(Kind.VALUE, number, body=body, flags=flags)
        if len(body) > self.largest_body:
            return self.end_subscription(number, Reason.TOO_LARGE)
        if flags & LATEST:
            theirs.latest = value
        elif sum(len(each.body) + OVERHEAD for each in theirs.reliable) > _MAXIMUM_WAITING_BYTES:
            return self.end_subscription(number, Reason.TOO_FAR_BEHIND)
        else:
            theirs.reliable.append(value)
        return self._send_what_may_go(theirs)

    def _send_what_may_go(self, theirs: _Subscriber) -> None:
        while theirs.reliable and theirs.credit > 0:
            value = theirs.reliable.popleft()
            theirs.credit -= len(value.body) + OVERHEAD
            self.send_parcel(value)
        if theirs.latest and not theirs.awaits_taken:
            self.send_parcel(theirs.latest)
            theirs.latest, theirs.awaits_taken = None, True

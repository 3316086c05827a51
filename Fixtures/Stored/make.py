"""Write the samples in this folder."""

import hashlib
import json
import plistlib
import struct
from pathlib import Path

FOLDER: Path = Path(__file__).parent
# RFC 7748, section 6.1
PRIVATE_KEY: bytes = bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
PUBLIC_KEY: bytes = bytes.fromhex("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a")
OTHER_PUBLIC_KEY: bytes = bytes.fromhex("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f")
NAME: str = "Zoë"


def keyed_archive(fingerprint: str) -> bytes:
    uid, name = plistlib.UID, "VicinityMultipeer.MCPeerID"
    root = {"$class": uid(4), "version": 1, "fingerprint": uid(2), "displayName": uid(3)}
    objects = ["$null", root, fingerprint, NAME, {"$classname": name, "$classes": [name, "NSObject"]}]
    archive = {"$archiver": "NSKeyedArchiver", "$version": 100000, "$top": {"root": uid(1)}, "$objects": objects}
    return plistlib.dumps(archive, fmt=plistlib.FMT_BINARY)


def trust_store(own: bytes) -> bytes:
    def times(*seconds: int) -> bytes:
        return b"".join(each.to_bytes(8, "big") for each in seconds)

    peer = hashlib.sha256(OTHER_PUBLIC_KEY).digest() + times(1_700_000_000, 1_700_086_400) + b"\x03Bob"
    ticket = hashlib.sha256(b"vicinity ticket" + own + bytes(range(16))).digest() + times(1_700_000_000, 0)
    body = b"VCNYTR\x01" + b"\x00\x01" + peer + b"\x00\x01" + ticket
    return body + hashlib.sha256(body).digest()


def main() -> None:
    name = NAME.encode()
    body = b"VCNYID\x01" + PRIVATE_KEY + bytes([len(name)]) + name
    (FOLDER / "identity-v1").write_bytes(body + hashlib.sha256(body).digest())

    peer_id = {"version": 1, "fingerprint": hashlib.sha256(PUBLIC_KEY).hexdigest(), "displayName": NAME}
    (FOLDER / "peer-id-v1.json").write_text(json.dumps(peer_id) + "\n")

    (FOLDER / "peer-keys-v1").mkdir(exist_ok=True)
    (FOLDER / f"peer-keys-v1/{peer_id['fingerprint']}.archived").write_bytes(body + hashlib.sha256(body).digest())
    (FOLDER / "mc-peer-id-v1.archive").write_bytes(keyed_archive(peer_id["fingerprint"]))

    (FOLDER / "trust-v1").write_bytes(trust_store(bytes.fromhex(peer_id["fingerprint"])))

    known = [
        {"version": 1},
        {"peer": "Bob", "id": hashlib.sha256(OTHER_PUBLIC_KEY).hexdigest(), "role": "receiver"},
        {"peer": NAME, "id": peer_id["fingerprint"], "role": "sender"},
    ]
    (FOLDER / "known-peers-v1").write_text("".join(json.dumps(line) + "\n" for line in known))

    whole = bytes(index % 251 for index in range(3000))
    offer = len(whole).to_bytes(8, "big") + hashlib.sha256(whole).digest() + b"sample.bin"
    (FOLDER / f"v1-{hashlib.sha256(offer).hexdigest()[:32]}.part").write_bytes(whole[:1000])
    write_stages(whole)
    (FOLDER / "delivery-v1").write_bytes(delivery_record())


def delivery_record() -> bytes:
    def key(folder: int, name: bytes) -> int:
        value = 0xCBF29CE484222325
        for byte in folder.to_bytes(8, "big") + name:
            value = (value ^ byte) * 0x100000001B3 % 2**64
        return value

    body = b"VCNYDL\x01" + bytes(range(32)) + b"\x05album" + struct.pack(">QqIQ", 12, 1_700_000_000, 5, 3000)
    body += struct.pack(">QQQH", key(key(0, b"sub"), b"a.txt"), 7, 8, 9) + b"a (2).txt"
    return body + hashlib.sha256(body).digest()


def write_stages(whole: bytes) -> None:
    def digest(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()

    item = digest("album")[:16].lstrip("0")
    record = f"v1-{digest('album')[:32]}.offer"
    owned = f"v2-{digest('album')[:32]}-{digest('a sender')[:32]}-{digest('an attempt')[:32]}.offer"
    files = {
        f"offer-v2/{owned}": (8192 + 70_000).to_bytes(8, "big"),
        f"offer-v2/{owned}.d/tree/{item}/begun.bin": bytes(index % 251 for index in range(70_000)),
        f"offer-v1/{record}": (12_288 + 4000).to_bytes(8, "big"),
        f"offer-v1/{record}.d/tree/{item}/whole.bin": whole,
        f"offer-v1/{record}.d/parts/{digest(f'{item}/begun.bin')[:32]}": whole[:1000],
        # The stamp is 32 sevens, and the one file was modified 5 s after the epoch.
        f"offer-v1-sealed/{record}": bytes(8)
        + b"\x07" * 32
        + (5 * 10**9).to_bytes(8, "big")
        + b"\0\0\0\0\x09album (2)",
    }
    for path, content in files.items():
        (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / path).write_bytes(content)


if __name__ == "__main__":
    main()

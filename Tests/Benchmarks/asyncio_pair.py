"""Length-prefixed plaintext over asyncio streams: `serve PORT` or `send ADDRESS PORT COUNT`."""

from __future__ import annotations

import asyncio
import json
import sys
import time


async def count_messages(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """An empty message asks how many came before it."""
    count = 0
    while await reader.readexactly(int.from_bytes(await reader.readexactly(4))):
        count += 1
    writer.write(count.to_bytes(8))
    writer.close()


async def serve(port: int) -> None:
    server = await asyncio.start_server(count_messages, "0.0.0.0", port)
    print("listening", flush=True)
    await server.serve_forever()


async def send(address: str, port: int, count: int) -> None:
    reader, writer = await asyncio.open_connection(address, port)
    message, start = bytes(64), time.monotonic()
    for _ in range(count):
        writer.write(len(message).to_bytes(4) + message)
        await writer.drain()
    writer.write(bytes(4))
    if int.from_bytes(await reader.readexactly(8)) != count:
        raise RuntimeError("messages were lost")
    print(json.dumps({"rate": count / (time.monotonic() - start)}))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", port]:
            asyncio.run(serve(int(port)))
        case ["send", address, port, count]:
            asyncio.run(send(address, int(port), int(count)))
        case _:
            sys.exit(__doc__)

"""Plays scene over both carriers with aioquic and websockets, as docs/browser-wire.md describes them.

Usage: python web/tests/other_stack.py. TICKWIRE can name the command line's program.
"""

import asyncio
import contextlib
import hashlib
import io
import json
import os
import random
import ssl
import struct
import subprocess
import unittest
import urllib.request
from datetime import timedelta
from pathlib import Path

import websockets
from aioquic.asyncio import QuicConnectionProtocol, connect
from aioquic.h3.connection import H3_ALPN, H3Connection
from aioquic.h3.events import DatagramReceived, HeadersReceived, WebTransportStreamDataReceived
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.events import ConnectionTerminated, StreamDataReceived
from cryptography.hazmat.primitives.serialization import Encoding

BUILT = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target"))
TICKWIRE = os.environ.get("TICKWIRE", BUILT / "debug" / "tickwire")
PATH = "/tickwire-scene/1"
# Long enough for a busy machine. It only turns a hang into a failure.
PATIENCE = 60

# Wire version 2, with no schema of our own, as "Ada".
HELLO = b"\x01\x02" + bytes(8) + b"Ada"
WELCOME, GOODBYE, PING, PONG = b"\x02", b"\x03", b"\x04", b"\x05"
CHANGES, OWNER_STREAM, AT = b"\x08", b"\x09", b"\x13"
# Skirmish's input: a heading of two 5-bit numbers, an aim of two 14-bit ones, and two flags.
RUN_EAST = (16 | 8 << 5 | 6400 << 10 | 6400 << 24).to_bytes(5, "little")


class WebTransport(QuicConnectionProtocol):
    """One session. `messages` gets what arrives, and then None."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.quic = self._quic
        self.http = H3Connection(self.quic, enable_webtransport=True)
        self.status = asyncio.get_running_loop().create_future()
        self.messages = asyncio.Queue()
        self.session = 0
        self.reliable = None
        self.unread = b""
        self.large = {}

    async def request(self, path=PATH, origin=None):
        headers = {":method": "CONNECT", ":protocol": "webtransport", ":scheme": "https"}
        headers |= {":authority": "127.0.0.1", ":path": path} | ({"origin": origin} if origin else {})
        self.http.send_headers(self.session, [(k.encode(), v.encode()) for k, v in headers.items()])
        self.transmit()
        return await self.status

    def write(self, data):
        if self.reliable is None:
            self.reliable = self.http.create_webtransport_stream(self.session)
        self.quic.send_stream_data(self.reliable, data)
        self.transmit()

    async def send(self, message):
        self.write(struct.pack(">I", len(message)) + message)

    async def send_unreliable(self, message):
        self.http.send_datagram(self.session, message)
        self.transmit()

    async def recv(self):
        return await self.messages.get()

    def quic_event_received(self, event):
        if isinstance(event, ConnectionTerminated):
            self.messages.put_nowait(None)
        # aioquic would take what comes back on our own stream for HTTP.
        elif isinstance(event, StreamDataReceived) and event.stream_id == self.reliable:
            self.unread += event.data
            while len(self.unread) >= (end := 4 + int.from_bytes(self.unread[:4], "big")):
                self.messages.put_nowait(self.unread[4:end])
                self.unread = self.unread[end:]
        else:
            for http_event in self.http.handle_event(event):
                self.http_event_received(http_event)

    def http_event_received(self, event):
        if isinstance(event, HeadersReceived):
            self.status.set_result(int(dict(event.headers)[b":status"]))
        elif isinstance(event, DatagramReceived):
            self.messages.put_nowait(event.data)
        elif isinstance(event, WebTransportStreamDataReceived):
            self.large[event.stream_id] = self.large.get(event.stream_id, b"") + event.data
            if event.stream_ended:
                self.messages.put_nowait(self.large.pop(event.stream_id))


async def expect(link, start):
    """Passes over messages until one begins so."""
    while not (message := await asyncio.wait_for(link.recv(), PATIENCE)).startswith(start):
        pass
    return message


async def expect_end(link):
    while await asyncio.wait_for(link.recv(), PATIENCE) is not None:
        pass


def read_var(source):
    byte = source.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * read_var(source)


async def own_entity(link, client):
    """Reads the spawns that follow the welcome, until one is this client's."""
    while True:
        source = io.BytesIO(await expect(link, (CHANGES, AT)))
        if source.getvalue().startswith(AT):
            source.read(1), read_var(source)
        if source.read(1) != CHANGES:
            continue
        read_var(source)
        while (record := source.read(1)) >= b"\x80":
            entity = read_var(source)
            if record[0] & 64 and read_var(source) == client:
                return entity
            if record[0] & 32:
                read_var(source)
            source.read(read_var(source))


class Carriers(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        flags = "--game skirmish --listen 127.0.0.1:0 --web 127.0.0.1:0 --idle-timeout 600 --handshake-timeout 600"
        command = [TICKWIRE, "serve", "scene", *flags.split()]
        self.server = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.addCleanup(self.server.kill)
        self.said = {}
        while not {"web", "listening", "fingerprint"} <= self.said.keys():
            words = self.server.stdout.readline().split()
            self.said[words[0]] = words[-1]
        self.web = self.said["web"]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.web}/tickwire.json") as response:
            self.directions = json.load(response)

    @contextlib.asynccontextmanager
    async def dial(self):
        config = QuicConfiguration(alpn_protocols=H3_ALPN, max_datagram_frame_size=65536)
        # The certificate is pinned instead, below.
        config.verify_mode = ssl.CERT_NONE
        port = self.directions["port"]
        async with connect("127.0.0.1", port, configuration=config, create_protocol=WebTransport) as link:
            link.certificate = link.quic.tls._peer_certificate
            fingerprint = hashlib.sha256(link.certificate.public_bytes(Encoding.DER)).hexdigest()
            self.assertIn(fingerprint, self.directions["fingerprints"])
            yield link

    @contextlib.asynccontextmanager
    async def join(self):
        async with self.dial() as link:
            self.assertEqual(await link.request(), 200)
            await link.send(HELLO)
            link.welcome = await expect(link, WELCOME)
            yield link

    async def run_before_native_eyes(self, link, welcome, send_unreliable):
        entity = await own_entity(link, welcome[1])
        flags = [self.said["listening"], "--fingerprint", self.said["fingerprint"], "--json"]
        watcher = await asyncio.create_subprocess_exec(TICKWIRE, "watch", *flags, stdout=subprocess.PIPE)

        async def sees(key):
            while (event := json.loads(await watcher.stdout.readline())).get("entity") != entity or not key(event):
                pass
            return event

        try:
            x, y = (await asyncio.wait_for(sees(lambda it: "values" in it), PATIENCE))["values"]["position"]
            # Stamp 1, and an update of property 1 that holds the inputs 1 to 4.
            inputs = b"\x01" + (b"\x05" + RUN_EAST) * 4
            await send_unreliable(OWNER_STREAM + b"\x01\x00" + bytes([entity, 1 << 5 | len(inputs)]) + inputs)
            moved = await asyncio.wait_for(sees(lambda it: it.get("property") == "position"), PATIENCE)
            self.assertTrue(moved["value"][0] > x and moved["value"][1] == y, moved)
        finally:
            watcher.terminate()
            await watcher.communicate()

    async def test_webtransport_carries_a_session_to_its_goodbye(self):
        async with self.join() as link:
            await self.run_before_native_eyes(link, link.welcome, link.send_unreliable)
            lifetime = link.certificate.not_valid_after_utc - link.certificate.not_valid_before_utc
            self.assertLess(lifetime, timedelta(days=14))
            await link.send_unreliable(PING + b"\x01")
            await expect(link, PONG + b"\x01")
            large = link.http.create_webtransport_stream(link.session, is_unidirectional=True)
            link.quic.send_stream_data(large, PING + b"\x02", end_stream=True)
            link.transmit()
            await expect(link, PONG + b"\x02")
            self.server.terminate()
            self.assertEqual(await expect(link, GOODBYE), GOODBYE + b"\x02")
            await expect_end(link)

    async def test_websocket_carries_a_session_to_its_goodbye(self):
        async with websockets.connect(f"ws://{self.web}{PATH}", proxy=None) as link:
            await link.send(HELLO)
            await self.run_before_native_eyes(link, await expect(link, WELCOME), link.send)
            await link.send(PING + b"\x01")
            await expect(link, PONG + b"\x01")
            await (await link.ping())
            self.server.terminate()
            self.assertEqual(await expect(link, GOODBYE), GOODBYE + b"\x02")
            await link.wait_closed()
            self.assertEqual(link.close_code, 1000)

    async def test_a_stream_may_come_a_byte_at_a_time_and_before_the_request(self):
        async with self.dial() as link:
            link.quic.send_stream_data(link.session, b"")
            link.reliable = 4
            for byte in b"\x40\x41\x00" + struct.pack(">I", len(HELLO)) + HELLO:
                link.write(bytes([byte]))
                await asyncio.sleep(0.005)
            self.assertEqual(await link.request(), 200)
            await expect(link, WELCOME)

    async def test_a_foreign_origin_or_a_wrong_path_is_refused(self):
        for request, status in [
            ({"origin": f"http://{self.web}"}, 200),
            ({"origin": "https://evil.example"}, 403),
            ({"path": "/tickwire-arena/1"}, 404),
        ]:
            async with self.dial() as link:
                self.assertEqual(await link.request(**request), status)
                if status != 200:
                    await link.send(HELLO)
                    self.assertIsNone(await link.recv())

    async def test_bad_bytes_end_their_sender_alone(self):
        async with self.join() as bystander:
            async with self.join() as link:
                link.write(struct.pack(">I", 1 << 30))
                await expect_end(link)
            noise = random.Random(1)
            for request in [b"\x01\x7f\xff" + bytes(20_000), b"\x21\x00" * 10_000, b"\x01\x20" + noise.randbytes(32)]:
                async with self.dial() as link:
                    link.http.handle_event = lambda _: []
                    for _ in range(8):
                        stream = link.quic.get_next_available_stream_id(is_unidirectional=True)
                        link.quic.send_stream_data(stream, noise.randbytes(noise.randrange(1, 9)))
                        link.quic.send_datagram_frame(noise.randbytes(noise.randrange(4)))
                    link.quic.send_stream_data(0, request)
                    link.transmit()
                    await expect_end(link)
            await bystander.send_unreliable(PING + b"\x03")
            await expect(bystander, PONG + b"\x03")


if __name__ == "__main__":
    unittest.main()

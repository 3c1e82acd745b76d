"""Servers on loopback for the tests of `watch`: MediaMTX with a publisher, and a plain HTTP one that can misbehave."""

import contextlib
import http.server
import itertools
import json
import socket
import ssl
import subprocess
import threading
import time

import av

USER, PASSWORD = "viewer", "s3cret-Pa55"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class MediaServer:
    """Serves what is published to it over RTSP and HLS, to readers who know the password."""

    def __init__(self, program, folder):
        self.rtsp_port, self.hls_port = free_port(), free_port()
        settings = {
            "rtspAddress": f"127.0.0.1:{self.rtsp_port}",
            "rtspTransports": ["tcp"],
            "hlsAddress": f"127.0.0.1:{self.hls_port}",
            "hlsVariant": "mpegts",
            **dict.fromkeys(["rtmp", "webrtc", "srt"], False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "readTimeout": "60s",
            "paths": {"all_others": {}},
        }
        (folder / "server.yml").write_text(json.dumps(settings))
        self._command, self._log = [program, "server.yml"], folder / "server.log"

    def url(self, scheme, password=PASSWORD, path="camera"):
        place = f"{self.rtsp_port}/{path}" if scheme == "rtsp" else f"{self.hls_port}/{path}/index.m3u8"
        return f"{scheme}://{USER}:{password}@127.0.0.1:{place}"

    @contextlib.contextmanager
    def serving(self):
        with self._log.open("w") as log:
            process = subprocess.Popen(self._command, cwd=self._log.parent, stdout=log, stderr=log)
        try:
            wait_until(lambda: "[HLS]" in self._log.read_text())
            yield process
        finally:
            process.kill()
            process.wait()

    @contextlib.contextmanager
    def running(self, video, rate):
        """Start the server, and publish `video` to it again and again at `rate` frames a second."""
        stop = threading.Event()
        with contextlib.ExitStack() as joined, self.serving() as process:
            publisher = threading.Thread(target=self.publish, args=(video, paced(rate, time.monotonic(), stop)))
            publisher.start()
            joined.callback(publisher.join)
            joined.callback(stop.set)
            wait_until(lambda: "is publishing" in self._log.read_text())
            yield process

    def publish(self, video, indexes, path="camera"):
        """Send these frames of `video`, which repeats, over one connection. It must have no B-frames."""
        address = f"rtsp://127.0.0.1:{self.rtsp_port}/{path}"
        with (
            contextlib.suppress(av.FFmpegError),
            av.open(video) as source,
            av.open(address, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as target,
        ):
            stream, rate = target.add_stream_from_template(source.streams[0]), source.streams[0].average_rate
            contents = [bytes(packet) for packet in source.demux() if packet.size]
            for index in indexes:
                packet = av.Packet(contents[index % len(contents)])
                packet.stream, packet.time_base, packet.pts, packet.dts = stream, 1 / rate, index, index
                target.mux(packet)


def paced(rate, began, stop, first=0):
    """Frame numbers, each when it is due, until `stop` is set."""
    for index in itertools.count(first):
        if stop.wait(max(began + index / rate - time.monotonic(), 0)):
            return
        yield index


@contextlib.contextmanager
def http_server(respond, certificate=None):
    """Yield the address of a server that answers its nth request, counted from 0, with `respond(handler, n)`.

    Given a certificate, whose key lies beside it, the server speaks HTTPS.
    """
    requests = itertools.count()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            respond(self, next(requests))

        def handle(self):
            with contextlib.suppress(ConnectionError, ssl.SSLError):
                super().handle()

        def begin(self, status=200, **headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if certificate else 'http'}://{USER}:{PASSWORD}@127.0.0.1:{server.server_port}/video?key={PASSWORD}"
        finally:
            server.shutdown()

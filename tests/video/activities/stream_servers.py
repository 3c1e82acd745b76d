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
            "paths": {"camera": {}},
        }
        (folder / "server.yml").write_text(json.dumps(settings))
        self._command, self._log = [program, "server.yml"], folder / "server.log"

    def url(self, scheme, password=PASSWORD):
        place = f"{self.rtsp_port}/camera" if scheme == "rtsp" else f"{self.hls_port}/camera/index.m3u8"
        return f"{scheme}://{USER}:{password}@127.0.0.1:{place}"

    @contextlib.contextmanager
    def running(self, video, speed):
        """Start the server, and publish `video` to it again and again at `speed` times its own rate."""
        stop = threading.Event()
        publisher = threading.Thread(target=self._publish, args=(video, speed, stop))
        with self._log.open("w") as log:
            process = subprocess.Popen(self._command, cwd=self._log.parent, stdout=log, stderr=log)
        try:
            wait_until(lambda: "[HLS]" in self._log.read_text())
            publisher.start()
            wait_until(lambda: "is publishing" in self._log.read_text())
            yield process
        finally:
            stop.set()
            process.kill()
            process.wait()
            if publisher.is_alive():
                publisher.join()

    def _publish(self, video, speed, stop):
        address, began = f"rtsp://127.0.0.1:{self.rtsp_port}/camera", time.monotonic()
        with (
            contextlib.suppress(av.FFmpegError),
            av.open(video) as source,
            av.open(address, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as target,
        ):
            pictures, rate = list(source.decode(video=0)), source.streams.video[0].average_rate
            stream = target.add_stream("libx264", rate, {"tune": "zerolatency", "preset": "ultrafast", "g": "5"})
            stream.codec_context.width, stream.codec_context.height = pictures[0].width, pictures[0].height
            for index, picture in enumerate(itertools.cycle(pictures)):
                if stop.wait(max(began + index / rate / speed - time.monotonic(), 0)):
                    return
                picture.pts, picture.time_base, picture.pict_type = index, 1 / rate, 0
                target.mux(stream.encode(picture))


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

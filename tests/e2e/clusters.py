"""Clusters of real processes on loopback, and a proxy that can hold a node back."""

import contextlib
import shutil
import signal
import socket
import socketserver
import threading
import time

import harness
from postgres_server import free_port


class Cluster:
    def __init__(self, folder, catalog, objects=None, env=None):
        self.folder = folder
        self.catalog = catalog
        self.objects = objects or folder / "objects"
        self.env = env
        self.store = ["--catalog", catalog, "--objects", self.objects]
        self.nodes = {}
        self._servers = []
        self._proxies = []

    def _start(self, name, *options, **settings):
        server = harness.Server(self.folder / name, *self.store, *options, env=self.env, **settings)
        self._servers.append(server)
        return server.start()

    def add_node(self, name, zone=None, *options, proxied=False, **settings):
        """It keeps its port when it is restarted."""
        port = free_port()
        where = ["--listen", f"127.0.0.1:{port}", "--zone", zone or name, "--node-id", name]
        proxy = None
        if proxied:
            proxy = Proxy(port)
            self._proxies.append(proxy)
            where += ["--advertise", f"127.0.0.1:{proxy.port}"]
        small = ["--cache", "16MiB", "--threads", 1]
        node = self.nodes[name] = self._start(name, *where, *small, *options, **settings)
        node.proxy = proxy
        return node

    def add_nodes(self, names, *options, **settings):
        return [self.add_node(name, None, *options, **settings) for name in names]

    def add_router(self, *options, **settings):
        return self._start(f"router{len(self._servers)}", *options, command="route", **settings)

    def run(self, *arguments, **options):
        """A command that goes straight to the catalog."""
        return harness.run(*arguments, *self.store, env=self.env, **options)

    def wipe(self, name):
        """Kills a node and starts it with an empty disk."""
        self.nodes[name].kill()
        shutil.rmtree(self.nodes[name].data)
        return self.nodes[name].start()

    def close(self):
        for server in self._servers:
            if server.process:
                server.kill()
        for proxy in self._proxies:
            proxy.shutdown()
            proxy.server_close()


def status(server):
    return server.get("/status").ok()


def nodes_of(server):
    return {node["name"]: node for node in server.get("/nodes").ok()["nodes"]}


def holders(server, table="default"):
    """For each partition, the nodes that hold it."""
    held = {}
    for name, node in nodes_of(server).items():
        for copy in node["copies"]:
            if copy["table"] == table:
                held.setdefault(copy["partition"], set()).add(name)
    return held


def settle(server, also=lambda nodes: True):
    """Waits until every copy on a node that is up serves, stays, and has applied all."""

    def settled():
        nodes = nodes_of(server)
        up = [node for node in nodes.values() if node["state"] != "down"]
        copies = [copy for node in up for copy in node["copies"]]
        calm = all(c["state"] == "serving" and not c["leaving"] and not c["lag"] for c in copies)
        return calm and also(nodes) and nodes

    return harness.wait_until(settled, "the cluster settles")


@contextlib.contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


class Proxy(socketserver.ThreadingTCPServer):
    """Holds each read back for `delay()` seconds, and counts them."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = target
        self.port = self.server_address[1]
        self.delay = lambda: 0
        self.reads = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Either side may hang up at any time."""


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as node:
            for end in (node, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pump, args=(node, self.request), daemon=True).start()
            self._pump(self.request, node)

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if data.startswith(b"POST /query"):
                    self.server.reads += 1
                    time.sleep(self.server.delay())
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

"""Stands between Kafka's clients and a broker on loopback, to slow their requests down or hold some back."""
import contextlib
import socket
import socketserver
import struct
import threading
import time

JOIN_GROUP, HEARTBEAT, ADD_OFFSETS_TO_TRANSACTION = 11, 12, 25


class Throttle(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 64

    def __init__(self, broker_port):
        super().__init__(("127.0.0.1", 0), Passage)
        self.port, self.broker_port = self.server_address[1], broker_port
        self.bytes_a_second = float("inf")
        self.lets_offsets_pass = threading.Event()
        self.lets_offsets_pass.set()
        self.requests = []  # the kind of each, and how it starts
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def count(self, kind, text=b""):
        return sum(seen == kind and text in start for seen, start in self.requests)


class Passage(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.server.broker_port)) as broker:
            threading.Thread(target=self.pass_answers, args=[broker], daemon=True).start()
            while size := self.rfile.read(4):
                request = self.rfile.read(int.from_bytes(size, "big"))
                kind, = struct.unpack_from(">h", request)
                self.server.requests.append((kind, request[:100]))
                if kind == ADD_OFFSETS_TO_TRANSACTION:
                    self.server.lets_offsets_pass.wait()
                time.sleep(len(request) / self.server.bytes_a_second)
                broker.sendall(size + request)
            broker.shutdown(socket.SHUT_RDWR)

    def pass_answers(self, broker):
        with contextlib.suppress(OSError):
            while answer := broker.recv(1 << 16):
                self.connection.sendall(answer)
            self.connection.shutdown(socket.SHUT_RDWR)

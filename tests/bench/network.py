#!/usr/bin/python3
"""Measures TCP between the sandbox and a server on the host's loopback, beside the same client run natively."""
import argparse
import pathlib
import socket
import statistics
import subprocess
import sys
import threading

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "network"))
import rig  # noqa: E402

BLOCK_BYTES = 1 << 20
CASES = {"send": "Gbit/s", "receive": "Gbit/s", "round trip": "µs", "connect": "µs"}
CLIENT = f"""
import socket, sys, time
case, port, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
block = bytearray({BLOCK_BYTES})

def connect():
    connection = socket.socket()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.connect(("127.0.0.1", port))
    return connection

def connect_and_await_end():
    with connect() as other:
        return other.recv(1) == b""

connection = connect()
step = {{"send": lambda: connection.send(block), "receive": lambda: connection.recv_into(block),
        "round trip": lambda: connection.send(b"x") and len(connection.recv(1)), "connect": connect_and_await_end}}[case]
total, start = 0, time.monotonic()
while time.monotonic() < start + seconds:
    total += step()
if case == "send":
    connection.shutdown(socket.SHUT_WR)
    connection.recv(1)
elapsed = time.monotonic() - start
print(total * 8 / elapsed / 1e9 if case in ("send", "receive") else elapsed / total * 1e6)
"""


def serve_one(case, connection):
    block = bytearray(BLOCK_BYTES)
    while case == "send" and connection.recv_into(block):
        pass
    while case == "receive":
        connection.sendall(block)
    while case == "round trip" and connection.recv(1):
        connection.send(b"x")


def serve(case, listener):
    while True:
        with listener.accept()[0] as connection:
            try:
                serve_one(case, connection)
            except ConnectionError:
                pass


def measure(prefix, case, port, options):
    command = [*prefix, "/usr/bin/python3", "-I", "-c", CLIENT, case, str(port), str(options.seconds)]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(options.runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="the length of one run")
    options = parser.parse_args()
    rig.enter()
    print("| case | native | sentry |\n| --- | --- | --- |")
    for case, unit in CASES.items():
        listener = rig.listener("127.0.0.1", 0)
        threading.Thread(target=serve, args=(case, listener), daemon=True).start()
        port = listener.getsockname()[1]
        sandbox = [options.build / "sentry", "run", "--allow", f"localhost:{port}"]
        figures = [f"{measure(prefix, case, port, options):.1f} {unit}" for prefix in ([], sandbox)]
        print("|", " | ".join([case, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()

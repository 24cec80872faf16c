"""Runs one fuzz target on seeds made from the tests and samples: run.py NAME SECONDS.

It stops at a finding. To repeat that, give its file in build-fuzz/findings/NAME to build-fuzz/tests/fuzz/fuzz-NAME."""
import ast
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests" / folder) for folder in ("language", "system", "brokers")]

from test_language import CASES, replay  # noqa: E402


def files(pattern):
    return [path.read_bytes() for folder in ("samples", "tests") for path in sorted((ROOT / folder).rglob(pattern))]


def literals(test_file, pattern):
    nodes = ast.walk(ast.parse((ROOT / "tests/system" / test_file).read_text()))
    values = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))]
    texts = [value if isinstance(value, bytes) else value.encode(errors="replace") for value in values]
    return [text for text in texts if re.search(pattern, text)]


def cases():
    """Each is an app and its input."""
    for case, in (param.values for param in CASES):
        yield case.app, [case.step(line) for line in case.lines[">"]]
    for path in sorted(ROOT.glob("tests/conformance/*.jsonl")):
        yield from ((case["app"], case["input"]) for case in map(json.loads, path.open()))


def siddhiql():
    yield from files("*.siddhi")
    for app, steps in cases():
        for query in [step["query"] for step in steps if "query" in step] or [None]:
            yield (f"{app}\0{query}" if query else app).encode()


def checkpoint():
    yield from (stored[:-8] for stored in files("checkpoint"))
    for app, steps in cases():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "app.siddhi").write_text(app)
            replay(folder, steps[:min(len(steps) * 2 // 3, 12)], "--state", "state")
            yield from (saved.read_bytes()[:-8] for saved in Path(folder).glob("state/checkpoint"))


def journal():
    def text(content):
        return bytes([len(content)]) + content

    def record(run):
        return b"\xc7rec" + bytes(20) + struct.pack("<q", 2 * 10**12) + text(b"in") + text(b"position") + run

    yield from (segment.rstrip(b"\0") + b"\0" for segment in files("0*.log"))
    events = record(b"\2\0" + text(b"In") + b"\2\2\5\0\1a\1b\1\0" + struct.pack("<qq", 1, 2))
    for run in (b"", b"\2\0\0" + struct.pack("<q", 5000), b"\1\0\0" + struct.pack("<q", 2**63 - 1),
                b"\2\1\0" + text(b"from Last on n > 1 select key, sum(n) as total group by key"),
                b"\0" + text(b"Running") + b"\1" + struct.pack("<Q", 1) + text(b"\7\1\5\1a\x08\1\1k\0")):
        yield events + record(run) + events


def event_string():
    yield from (line for text in literals("test_formats.py", rb"^\w+\(") for line in text.splitlines())
    yield b'a.B(-1,2.5d,true,"\\n",[1,2],{"k":C(1),2:optional()},any(sequence<integer>,[1]),any(),NaN,-Infinity)'


def http():
    yield from literals("test_http.py", rb"\r\n")
    yield b"POST /a%20b?c=d HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n{}GET / HTTP/1.0\r\n\r\n"
    yield b"PUT / HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\n{}\r\n0\r\nA: b\r\n\r\n"
    yield b"HTTP/1.1 100\r\n\r\nHTTP/1.1 200 OK\r\nA: b\r\n c\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}"
    yield b"HTTP/1.0 404 No\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\nA: b\r\n\r\n"
    yield b"application/x-www-form-urlencoded\na=b+c&d=%41"
    yield (b'multipart/form-data; boundary="x"\n--x\r\nContent-Disposition: form-data; name="a"; filename=b\r\n'
           b"Content-Type: text/plain\r\nContent-Transfer-Encoding: binary\r\n\r\nc\r\n--x--")


def properties():
    return files("*.properties") + literals("test_configuration.py", rb"=|\$\{")


def fuzz(name, seconds):
    findings = ROOT / "build-fuzz/findings" / name
    findings.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(globals()[name]()):
            (corpus / str(number)).write_bytes(seed)
        command = [ROOT / f"build-fuzz/tests/fuzz/fuzz-{name}", corpus, f"-max_total_time={seconds}", "-max_len=8192",
                   "-timeout=20", "-print_funcs=0", f"-artifact_prefix={findings}/"]
        env = {**os.environ, "TMPDIR": folder, "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}
        return subprocess.run(command, cwd=folder, env=env).returncode


if __name__ == "__main__":
    sys.exit(fuzz(*sys.argv[1:]))

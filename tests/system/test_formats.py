"""CSV, Base64, compression, lines and event strings, both ways."""
import pytest

from harness import COPIER, EVENT_MAP, LIST, file_input, http_input, numbered

PAIRS = "define stream In (name string, n long); from In insert into Out;"
SEND = {"apama.eventMap": {"subscribeChannels": "Out"}}


@pytest.mark.parametrize("text", ['name,n\n"a ""b""\nc",1\nd,2\n', '\ufeffname;n\r\n"a ""b""\nc";1\r\n\r\nd;2',
                                  'n\tname\n1\t"a ""b""\nc"\n2\td\n'])
def test_csv_is_read_as_people_save_it(work, text):
    work.configure(PAIRS, source=[EVENT_MAP, "csvCodec", {"fileTransport": {"read": "in.csv"}}])
    work.write("in.csv", text)
    work.run()
    assert work.lines() == [{"name": 'a "b"\nc', "n": 1}, {"name": "d", "n": 2}]


def test_csv_is_written_with_a_header_and_no_formulas(work):
    work.configure(PAIRS, source=file_input(), out=[SEND, "csvCodec", {"fileTransport": {"write": "out.csv"}}])
    work.write("in.jsonl", '{"name": "=A1", "n": -1}\n{"name": "a,b", "n": 2}\n')
    work.run()
    assert (work.path / "out.csv").read_text() == "name,n\n'=A1,-1\n\"a,b\",2\n"


@pytest.mark.parametrize("codecs", [
    ["jsonCodec", "base64Codec"], ["jsonCodec", "linesCodec", "compressionCodec", "base64Codec"],
    [LIST, "jsonCodec", "diagnosticCodec", {"compressionCodec": {"format": "zstd"}}, "base64Codec"]])
def test_what_codecs_write_they_read_and_damage_costs_one_message(work, codecs):
    work.configure(COPIER, source=file_input(), out=[SEND, *codecs, {"fileTransport": {"write": "packed"}}])
    work.write("in.jsonl", numbered(range(2500)))
    work.run("--no-state")
    work.write("packed", "AAAA\n" + (work.path / "packed").read_text())
    work.configure(COPIER, source=[EVENT_MAP, *codecs, {"fileTransport": {"read": "packed"}}])
    work.run("--no-state", status=1)
    assert work.column("n") == list(range(2500))
    assert [letter["payload"] for letter in work.dead_letters()] == ["AAAA"]


def test_event_strings_go_both_ways(work):
    work.configure(PAIRS, source=["apama.eventString", {"fileTransport": {"read": "in.evt"}}],
                   out=[{"apama.eventString": {"subscribeChannels": "Out"}}, {"fileTransport": {"write": "out.evt"}}])
    work.write("in.evt", 'In("a \\"b\\"", 1)\nIn("c")\n')
    work.run(status=1)
    assert (work.path / "out.evt").read_text() == 'Out("a \\"b\\"",1)\n'
    assert len(work.dead_letters()) == 1


def test_dead_letters_are_copied_to_a_channel(work):
    work.configure(COPIER, source=file_input(), settings={"deadLetterChannel": "Out"})
    work.write("in.jsonl", "oops\n")
    work.run(status=1)
    assert work.column("payload") == [letter["payload"] for letter in work.dead_letters()] == ["oops"]


def zstd_frame(content, window_log=17):
    """With one block, which is not compressed."""
    block = (len(content) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\x00" + bytes([window_log - 10 << 3]) + block + content


def test_zstd_frames_may_be_joined_but_not_cut_short_or_greedy(work):
    work.configure(COPIER, [EVENT_MAP, "jsonCodec", {"compressionCodec": {"format": "zstd"}}, http_input()[-1]])
    server, skippable = work.serve("--no-state"), b"\x50\x2a\x4d\x18\x01\x00\x00\x00x"
    joined = zstd_frame(b'{"n"') + skippable + zstd_frame(b": 1}")
    assert "cut short" in server.post(joined[:-1])[1]["error"]
    assert "too much memory" in server.post(zstd_frame(b'{"n": 2}', window_log=28))[1]["error"]
    assert server.post(joined)[0] == 202
    server.stop()
    assert work.column("n") == [1]

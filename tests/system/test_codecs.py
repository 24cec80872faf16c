import json

import pytest

from harness import COPIER, EVENT_MAP, OUTPUT, file_input, http_input, numbered

ANY = "define stream In (p object); from In insert into Out;"


def mapper(rules, **options):
    return {"mapperCodec": {"*": {"towardsHost": rules}, **options}}


WRAP = mapper({"mapFrom": [{"payload.p": "payload"}]})


def decoded(work, codecs, *payloads):
    """What the codecs make of the payloads: results, and then the causes of dead letters."""
    work.configure(ANY, source=file_input(WRAP, *codecs))
    work.write("in.jsonl", "".join(json.dumps(each) + "\n" for each in payloads))
    work.launch().process.wait(60)
    return work.column("p") + [letter["cause"] for letter in work.dead_letters()]


@pytest.mark.parametrize("rules, payload, result", [
    ({"mapFrom": [{"payload.b.c": "payload.a"}]}, {"a": 1, "b": 2}, {"b": {"c": 1}}),
    ({"copyFrom": [{"payload.b": "payload.a"}]}, {"a": [1]}, {"a": [1], "b": [1]}),
    ({"mapFrom": [{"payload": "payload.a"}]}, {"a": {"x": 1}, "b": 2}, {"x": 1}),
    ({"defaultValue": [{"payload.a": 5}, {"payload.b": 5}, {"payload.c": 5}]}, {"a": None, "b": ""},
     {"a": "5", "b": "", "c": "5"}),
    ({"set": [{"payload.a": {"x": [1]}}], "copyFrom": [{"payload.b": "payload.a"}]}, {"a": 1},
     {"a": {"x": ["1"]}, "b": 1}),
    ({"forEach": [{"payload.l": {"mapFrom": [{"count": "qty"}]}}]}, {"l": [{"qty": 1}, {"qty": 2}]},
     {"l": [{"count": 1}, {"count": 2}]}),
    ({"mapFrom": [{"payload.t": "payload.a"}, {"payload.t": "payload.b"}]}, {"a": 1}, {"t": 1}),
    ({"mapFrom": [{"payload.t": "payload.a"}, {"payload.t": "payload.b"}]}, {"b": 2}, {"t": 2}),
    ({"mapFrom": [{"payload.t": "payload.a"}], "defaultValue": [{"payload.t": "none"}]}, {}, {"t": "none"}),
    ({"mapFrom": [{"payload.line": "metadata.file.line"}]}, {}, {"line": 1}),
    ({"mapFrom": [{"payload.t": "payload.a"}]}, {}, "'payload.a' is missing, and nothing else sets 'payload.t'"),
    ({"mapFrom": [{"payload.t": "payload.a"}]}, 5, "cannot read 'payload.a': the payload is an integer, not a map"),
    ({"forEach": [{"payload.l": {}}]}, {"l": [1]}, "an element of 'payload.l' is an integer, not a map"),
])
def test_mapper(work, rules, payload, result):
    assert decoded(work, [mapper(rules)], payload) == [result]


def test_mapper_may_allow_missing_sources(work):
    assert decoded(work, [mapper({"mapFrom": [{"payload.t": "payload.a"}]}, allowMissing=True)], {}) == [{}]


def test_classifier_picks_the_type_and_so_the_mapper_rules_and_the_stream(work):
    classifier = {"classifierCodec": {"rules": [
        {"shop.Refund": [{"regex:payload.sku": "R-[0-9]+"}, {"payload.reason": None}]},
        {"In": [{"payload.code": 200}]}]}}
    rules = {"mapperCodec": {"shop.Refund": {"towardsHost": {"mapFrom": [{"payload.why": "payload.reason"}]}},
                             "*": {"towardsHost": {"defaultValue": [{"payload.why": "-"}]}}}}
    work.configure("@type('shop.Refund') define stream Refunds (why string); define stream In (why string);"
                   "from Refunds select 'refund' as kind, why insert into Out;"
                   "from In select 'in' as kind, why insert into Out;",
                   source=file_input(rules, classifier, host="apama.eventMap"))
    work.write("in.jsonl", '{"sku": "R-1", "reason": "torn"}\n{"sku": "R-1x", "reason": "", "code": 200}\n{}\n')
    work.run(status=1)
    assert work.lines() == [{"kind": "refund", "why": "torn"}, {"kind": "in", "why": "-"}]
    assert "no sag.type" in work.dead_letters()[0]["cause"]


def test_message_list_towards_the_host(work):
    show_id = mapper({"copyFrom": [{"payload.id": "metadata.requestId"}]})
    set_ids = mapper({"set": [{"metadata.requestId": ["a", "b"]}]})
    split = {"messageListCodec": {"metadataMode": "requestIdList"}}
    assert decoded(work, [show_id, split, set_ids], [{}, {}], [{}]) == [
        {"id": "a"}, {"id": "b"}, "the list has 1 elements but 2 request ids"]


def test_message_list_members_bring_their_own_metadata(work):
    show_id = mapper({"copyFrom": [{"payload.id": "metadata.requestId"}]})
    results = decoded(work, [show_id, {"messageListCodec": {"metadataMode": "member"}}],
                      [{"metadata": {"requestId": 1}, "payload": {}}, 5])
    assert results[0] == {"id": 1} and "a member must be a map" in results[1]


@pytest.mark.parametrize("mode, lists", [
    ("first", [{"id": 1, "list": [{}] * 3}, {"id": 2, "list": [{}]}]),
    ("splitBatch", [{"id": 1, "list": [{}] * 2}, {"id": 2, "list": [{}] * 2}]),
    ("requestIdList", [{"id": [1, 1, 2], "list": [{}] * 3}, {"id": [2], "list": [{}]}]),
    ("member", [{"list": [{"metadata": {"requestId": n}, "payload": {}} for n in ns]} for ns in ([1, 1, 2], [2])]),
])
def test_message_list_towards_the_transport(work, mode, lists):
    def outward(*moves):
        return {"mapperCodec": {"allowMissing": True, "*": {"towardsTransport": {"mapFrom": list(moves)}}}}

    work.configure(COPIER, source=file_input(), out=[
        OUTPUT[0],
        outward({"metadata.requestId": "metadata.sag.type"}, {"metadata.requestId": "metadata.sag.channel"},
                {"metadata.requestId": "payload.n"}),
        {"messageListCodec": {"metadataMode": mode, "maxBatchSize": 3}},
        outward({"payload.list": "payload"}, {"payload.id": "metadata.requestId"}), *OUTPUT[1:]])
    work.write("in.jsonl", numbered([1, 1, 2, 2]))
    work.run()
    assert work.lines() == lists


def test_string_codec_converts_character_sets_both_ways(work):
    latin = {"stringCodec": {"encoding": "Latin-1", "nullTerminated": True}}
    work.configure("define stream In (s string); from In insert into Out;",
                   source=[EVENT_MAP, "jsonCodec", latin, {"fileTransport": {"read": "in.jsonl"}}],
                   out=[*OUTPUT[:2], latin, OUTPUT[2]])
    work.write("in.jsonl", b'{"s": "\xe9"}\0\n{"s": "\\u20ac"}\0\n{"s": "\xe9"}\n')
    work.run(status=1)
    assert (work.path / "out.jsonl").read_bytes() == b'{"s":"\xe9"}\0\n'
    letters = {letter["towards"]: letter for letter in work.dead_letters()}
    assert letters["host"]["payload"] == {"$hex": b'{"s": "\xe9"}'.hex()}
    assert "cannot convert byte 7 from UTF-8 to Latin-1" in letters["transport"]["cause"]


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-32"])
def test_each_message_has_its_own_byte_order(work, encoding):
    work.configure(ANY, [EVENT_MAP, WRAP, {"stringCodec": {"encoding": encoding}}, http_input()[-1]])
    server = work.serve()
    for order in "BE", "LE", "BE", "LE":
        assert server.post("\ufeffé".encode(encoding + order))[0] == 202
    server.stop()
    assert work.column("p") == ["é"] * 4


def test_json_codec_may_filter_on_content_type(work):
    typed = mapper({"mapFrom": [{"metadata.contentType": "payload.type"}, {"payload": "payload.body"}]})
    assert decoded(work, [{"jsonCodec": {"filterOnContentType": True}}, typed],
                   {"type": "application/geo+json; x=y", "body": "[1]"}, {"type": "text/json", "body": "[1]"}) == [
        [1], "[1]"]


def test_a_codec_that_throws_on_the_way_out_costs_one_event(work):
    work.configure(COPIER, source=file_input(), out=[OUTPUT[0], "Thrower", *OUTPUT[1:]])
    work.write("in.jsonl", numbered([12, 13, 14]))
    assert "added 1 dead letter to dead-letters.jsonl" in work.run(status=1).stderr
    assert (work.column("n"), work.dead_letters()[0]["payload"]) == ([12, 14], {"n": 13})


def test_channels_route_both_ways_between_several_apps(work):
    work.configure("@subscribe('feed') define stream A (n long); @publish('x', 'y') define stream B (n long);"
                   "from A insert into B;",
                   source=file_input(host={"apama.eventMap": {"defaultChannel": "feed", "allowMissing": True}}),
                   out=[{"apama.eventMap": {"subscribeChannels": ["y"]}}, *OUTPUT[1:]],
                   D=["apama.eventMap", "jsonCodec", {"fileTransport": {"write": "d.jsonl"}}])
    work.write("other.siddhi", "@subscribe('feed') define stream C (n string); from C insert into D;")
    work.write("in.jsonl", '{"n": 1}\n{}\n')
    work.run("other.siddhi")
    assert (work.column("n"), work.lines("d.jsonl")) == ([1, None], [{"n": "1"}, {"n": None}])


def test_a_message_reaches_each_of_its_streams_before_the_next_one_does(work):
    work.configure("@subscribe('c') define stream A (n long); @subscribe('c') define stream B (n long);"
                   "from A insert into Out; from B select 0 - n as n insert into Out;",
                   source=file_input(host={"apama.eventMap": {"defaultChannel": "c"}}))
    work.write("in.jsonl", numbered([1, 2]))
    work.run()
    assert work.column("n") == [1, -1, 2, -2]


def test_mapper_rules_that_can_never_run_get_a_warning(work):
    work.configure(source=file_input({"mapperCodec": {"In": {"towardsHost": {"set": [{"payload.n": 1}]}}}}))
    assert "these rules never run" in work.catena("check", ".").stderr

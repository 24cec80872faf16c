import json
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT

SAMPLES = ROOT / "samples"


def expected(sample):
    return (SAMPLES / sample / "expected.jsonl").read_text()


@pytest.mark.parametrize("flags", [[], ["--no-state"]])
@pytest.mark.parametrize("as_list", [False, True])
def test_trades(work, as_list, flags):
    server = work.serve(f"-DPORT={work.port}", *flags, files=[SAMPLES / "trades"])
    trades = json.loads((SAMPLES / "trades" / "trades.json").read_text())
    for body in [trades] if as_list else trades:
        assert server.post(body) == (202, None)
    assert server.stop() == expected("trades")
    assert (work.path / "catena-state").exists() == (not flags)


@pytest.mark.parametrize("sample", ["inner-streams", "range-partition"])
def test_sample_over_files(work, sample):
    done = work.catena("run", SAMPLES / sample)
    assert (done.stdout, done.stderr) == (expected(sample), "")
    assert list(work.path.iterdir()) == []


def test_embedded():
    assert subprocess.check_output([BUILD / "samples" / "embedded"], text=True) == expected("embedded")


def test_a_codec_builds_outside_the_tree_on_the_sdk_alone(work):
    shutil.copytree(ROOT / "core" / "sdk", work.path / "sdk")
    shutil.copytree(SAMPLES / "custom-codec", work.path / "mine")
    subprocess.run("g++ -std=c++20 -shared -fPIC -I../sdk prefix.cpp -lfmt -o libprefix.so".split(),
                   cwd=work.path / "mine", check=True)
    assert work.catena("run", "mine").stdout == expected("custom-codec")
    assert "marker (text; required)" in work.catena("plugins", "prefix", "mine").stdout

    (work.path / "mine" / "libprefix.so").rename(work.path / "libprefix.so")
    assert "libprefix.so is not in" in work.catena("run", "mine", status=2).stderr
    work.catena("run", "mine", env={"CATENA_PLUGIN_PATH": f"/nowhere:{work.path}"})


def test_the_abi_is_plain_c():
    subprocess.run(["gcc", "-std=c99", "-Wall", "-Werror", "-pedantic", "-fsyntax-only", "-xc",
                    ROOT / "core" / "sdk" / "catena" / "abi.h"], check=True)

"""Device files, schemes and overrides."""

import pytest

import kilnsim
from kilnsim.config.documents import presets

READ = {"flow": [{"read_fraction": 1, "requests": 3}]}
SLOWER = 'extends = "ideal"\n[nand]\nread_latency = "40us"\n'


def latency(device, schemes=(), **overrides):
    return kilnsim.run(device, READ, schemes, overrides)["latency.read.mean_us"]


def test_later_layers_win(tmp_path):
    (tmp_path / "base.toml").write_text(SLOWER)
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\nfirmware.read_command = "2us"\n')
    scheme = {"nand.read_latency": "50us"}
    assert latency(tmp_path / "mine.toml") == 42
    assert latency(tmp_path / "mine.toml", [scheme]) == 52
    assert latency(tmp_path / "mine.toml", [scheme], nand={"read_latency": "60us"}) == 62


@pytest.mark.parametrize("text", ["40us", "40 us", "40µs", "40μs", "0.04ms", "40_000ns", "4e-5s"])
def test_spellings_of_a_time(text):
    assert latency("ideal", nand={"read_latency": text}) == 40


def test_a_file_from_windows(tmp_path):
    (tmp_path / "mine.toml").write_bytes(SLOWER.replace("\n", "\r\n").encode("utf-8-sig"))
    assert latency(tmp_path / "mine.toml") == 40


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SLOWER.encode("utf-16"), "UTF-8"),
        (SLOWER.replace('"40us"', "40us").encode(), "line 3.*quotes"),
        (SLOWER.replace('"40us"', "40µs # the maker\u2019s").encode(), "line 3.*need quotes"),
        (SLOWER.replace('"40us"', "\u201c40us\u201d").encode(), "line 3.*left double quotation mark"),
        (SLOWER.replace('us"\n', "us\u201d").encode(), "right double quotation mark"),
        (SLOWER.replace(" = ", "\u00a0= ").encode(), "line 1.*no-break space"),
        (SLOWER.replace("[", "\u200b[").encode(), "line 2.*zero width space"),
        (f"```toml\n{SLOWER}```\n".encode(), "line 1.*Markdown fence"),
        (b'extends = "mine.toml"', "extends itself"),
        (b'extends = ""', "must name one"),
        (b"", "sets nothing"),
    ],
)
def test_files_that_are_refused(tmp_path, content, message):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(kilnsim.InputError, match=message):
        latency(tmp_path / "mine.toml")


def test_keys_of_a_part_that_is_switched_off_are_dropped():
    result = kilnsim.run("phone-ufs", READ, overrides={"host.interface": "sata"})
    assert not [key for key in result["config"] if key.startswith("ufs.")]


def test_schemes_that_set_one_key_do_not_combine():
    with pytest.raises(kilnsim.InputError, match=r"do not combine.*ftl\.mapping"):
        latency("ideal", ["dftl", {"ftl.mapping": "page"}])


@pytest.mark.parametrize("name", presets("device"))
def test_a_described_device_is_the_same_device(command, tmp_path, name):
    (tmp_path / "copy.toml").write_text(command("describe", name).stdout)
    original, copy = (
        kilnsim.run(device, READ).to_dict() | {"device": "", "record": ""}
        for device in (name, tmp_path / "copy.toml")
    )
    assert copy == original


def test_list_and_describe(command):
    assert all(name in command("list").stdout for name in ("phone-ufs", "dftl", "phone-mix"))
    assert "d-choices" in command("describe", "ftl.cleaning").stdout
    assert "ftl.spare" in command("describe", "ftl.spar").stdout

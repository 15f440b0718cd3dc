"""Keys and result fields are found by the field's words and by other programs' names, which are never accepted."""

import re

import pytest

import kilnsim
from kilnsim.cli import application
from kilnsim.config.lookup.hints import keys_of_run
from kilnsim.config.lookup.other_names import other_name, other_names
from kilnsim.mqsim.names import WHEN_MISSING

WORK = {"flow": [{"requests": 1}]}
DEVICE_KEYS = {
    "ftl.cleaning": "ftl.gc ftl.gc_policy gc.policy ftl.garbage_collection ftl.victim_selection GC_Block_Selection_Policy",
    "ftl.cleaning_threshold": "gc.threshold ftl.gc_threshold ftl.gc_treshold ftl.gc_exec_threshold",
    "ftl.spare": "ftl.overprovisioning ftl.op ftl.over_provisioning ftl.over-provisioning ssd.op_ratio spare",
    "ftl.idle_extra_blocks": "ftl.background_gc",
    "nand.read_latency": "nand.tR nand.t_read nand.read_time Page_Read_Latency_LSB",
    "nand.program_latency": "nand.tprog nand.tPROG nand.t_prog nand.program_time nand.write_latency",
    "nand.erase_latency": "nand.tBERS nand.terase nand.erase_time",
    "nand.endurance": "nand.pe_cycles nand.p_e_cycles nand.max_pe_cycles",
    "nand.channels": "flash.channels nand.num_channels nchs",
    "nand.page_size": "nand.PageSize flash.page_size",
    "nand.cell": "nand.cell_type nand.bits_per_cell",
    "errors.fresh": "rber nand.rber errors.raw_bit_error_rate",
    "dftl.cache_size": "ftl.l2p_cache_size l2p.cache_size ftl.mapping_cache_size CMT_Capacity",
    "cache.size": "cache.capacity dram.size",
    "nvme.queue_depth": "nvme.iodepth",
    "flow.queue_depth": "iodepth qd queue_depth",
    "warmup_requests": "warmup",
}


def refusal(call, *arguments, **keywords):
    with pytest.raises(kilnsim.InputError, match="unknown key") as caught:
        call(*arguments, **keywords)
    return str(caught.value)


def refusal_of(key):
    return refusal(kilnsim.run, "ideal", WORK, overrides={key: 1})


def meant_in(message):
    return re.search(r"did you mean (\S+)\?|$", message)[1]


def test_a_device_key_is_refused_with_the_one_that_was_meant():
    wanted = {typed: key for key, names in DEVICE_KEYS.items() for typed in names.split()}
    assert {typed: meant_in(refusal_of(typed)) for typed in wanted} == wanted


def test_a_flow_key_is_refused_with_the_one_that_was_meant():
    wanted = {"iodepth": "queue_depth", "bs": "size", "request_size": "size", "read_ratio": "read_fraction"}
    wanted |= {"trim_fraction": "discard_fraction", "working_set": "span", "arrival_rate": "rate"}
    assert {key: meant_in(refusal(kilnsim.run, "ideal", {"flow": [{key: 1}]})) for key in wanted} == wanted


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("ftl.op", "share of the raw flash.*28% is 0.219"),
        ("gc.threshold", "in blocks"),
        ("GC_Exec_Threshold", "MQSim's is a share of a plane's blocks"),
        ("rwmixread", "where fio has a percentage.*key of a flow"),
        ("precondition", "key of the whole workload"),
        ("nand.oob_size", "Kilnsim has no such key"),
        ("ftl.sparre", "the nearest is ftl.spare$"),
        ("flin.epoch", "need --plugin"),
    ],
)
def test_the_message_says_what_differs(typed, words):
    assert re.search(words, refusal_of(typed))


def test_a_missing_plug_in_is_named_before_its_keys():
    with pytest.raises(kilnsim.InputError, match="policy needs --plugin"):
        kilnsim.run("ideal", WORK, [{"ftl.cleaning": "windowed"}], {"ftl.window": 8})


def test_wherever_keys_are_given(tmp_path):
    (tmp_path / "device.toml").write_text('extends = "ideal"\n[ftl]\ngc = "fifo"\n')
    sweep = {"devices": ["ideal"], "workloads": ["random-write"]}
    gc = {"ftl": {"gc": "fifo"}}
    messages = [
        refusal(kilnsim.run, tmp_path / "device.toml", WORK),
        refusal(kilnsim.run, "ideal", WORK, [gc]),
        refusal(kilnsim.run, "ideal", WORK, [{"defaults": gc}, "dac"]),
        refusal(kilnsim.run, "ideal", WORK, overrides={"ftl.gc": kilnsim.CleaningPolicy}),
        refusal(kilnsim.run, "ideal", WORK | gc),
        refusal(kilnsim.run, "ideal", {"flow": [gc]}),
        refusal(kilnsim.age, "ideal", tmp_path / "aged.zip", overrides=gc),
        refusal(kilnsim.compare, "ideal", "random-write", ["ftl.gc=fifo"], {"flow.requests": 1}, jobs=1),
        *(
            refusal(kilnsim.sweep, sweep | more, tmp_path / "swept")
            for more in (gc, {"set": gc}, {"grid": gc}, {"schemes": ["dac+ftl.gc=fifo"]})
        ),
    ]
    assert list(map(meant_in, messages)) == ["ftl.cleaning"] * len(messages)
    assert meant_in(refusal(kilnsim.run, "ideal", WORK, iodepth=4)) == "queue_depth"
    of_flows = sweep | {"grid": {"flow.iodepth": [1, 2]}}
    assert meant_in(refusal(kilnsim.sweep, of_flows, tmp_path / "swept")) == "flow.queue_depth"


def test_other_names_lead_only_to_keys_that_exist_and_cover_mqsim():
    keys = keys_of_run()
    named = {each.key for each in other_names().values()} - {""}
    for each in other_names().values():
        named |= set(re.findall(r"\b[a-z]+\.[a-z_]+\b", each.note)) - {"series.csv"}
    assert named - keys.keys() == set()
    assert [name for section in WHEN_MISSING.values() for name in section if not other_name(name)] == []


def described(capsys, words):
    application("describe").main(["describe", *words.split()], standalone_mode=False)
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "first", "further"),
    [
        ("garbage collection", "ftl.cleaning", "cleaning.victims"),
        ("gc", "ftl.cleaning", "ftl.cleaning_threshold"),
        ("garbge colection", "ftl.cleaning", "cleaning.units_moved"),
        ("over-provisioning", "ftl.spare", "zones.host_layer.spare"),
        ("overprovisioning", "ftl.spare", "capacity_bytes"),
        ("tprog", "nand.program_latency", "slc_mode.program_latency"),
        ("L2P", "ftl.mapping", "dftl.cache_size"),
        ("P/E cycles", "nand.endurance", "wear.mean_erases"),
        ("RBER", "errors.fresh", "errors.mean_raw_bit_error_rate"),
        ("read disturb", "drift.read_disturb", "read_reclaim.reads"),
        ("tail latency", "latency.OP.p99_us", "nand.suspend_erases"),
        ("CMT_Capacity", "dftl.cache_size", "MQSim's is in bytes"),
        ("apps.mail.latency.read.p99_us", "latency.OP.p99_us", "OP is one of read, write"),
        ("flow.time_scale", "flow.time_scale", "where the flow has a trace"),
        ("cache", "cache.admission", "cache.read_hits"),
        ("lifetime", "lifetime.host_bytes_left", "flexfs.lifetime"),
        ("guest", "format_version", "app.warm_up"),
    ],
)
def test_describe_finds_the_best_first(capsys, words, first, further):
    text = described(capsys, words)
    assert re.search(r"^(\S+)( = |  \()", text, re.MULTILINE)[1] == first
    assert further in text


def test_describe_refuses_words_that_nothing_is_about(capsys):
    with pytest.raises(kilnsim.InputError, match="nothing is called"):
        described(capsys, "flux capacitor")

"""One small input of each kind on which MQSim crashes, stalls or gives a wrong figure."""

import pytest
from mqsim_running import (
    CACHED_US,
    COUNT,
    DEPTH,
    READ_US,
    READS,
    UNCACHED,
    WRITES,
    light_trace,
    run,
    small_inputs,
    trace,
)

from kilnsim import InputError

PAGE = 8192
CLEANING = WRITES | {COUNT: 20_000}


def test_a_load_beyond_two_gigabytes_a_second(tmp_path):
    flow = {"Synthetic_Generator_Type": "BANDWIDTH", "Bandwidth": 3 * 10**9, COUNT: 2000}
    logged = run(tmp_path, flow, Enable_ResponseTime_Logging="true").result.requests
    assert 2000 * PAGE / logged["arrival_ns"].max() == pytest.approx(3, rel=0.07)  # 3 / sqrt(2000)


def test_copy_back_moves_nothing_over_the_channel(tmp_path):
    ran = run(tmp_path, CLEANING | UNCACHED, Use_Copyback_for_GC="true")
    assert ran["Issued_Flash_Copyback_Program_CMD"] == ran.result["cleaning.units_moved"] > 1000
    assert ran.result["nand.channel_bytes"] == 20_000 * PAGE


@pytest.mark.parametrize(
    ("device", "choices"),
    [
        ({"Transaction_Scheduling_Policy": "FLIN"}, "OUT_OF_ORDER, PRIORITY_OUT_OF_ORDER"),
        ({"Address_Mapping": "HYBRID"}, "PAGE_LEVEL"),
    ],
)
def test_what_is_unfinished_in_mqsim_is_refused_with_the_choices(tmp_path, device, choices):
    with pytest.raises(InputError, match=f"{next(iter(device))} is .*: choose one of {choices}"):
        run(tmp_path, READS, **device)


@pytest.mark.parametrize(
    "flow",
    [{"Average_Request_Size": 8, "Address_Alignment_Unit": 8, DEPTH: 8}, UNCACHED | {DEPTH: 32}],
    ids=["cached halves of pages", "deep and uncached"],
)
def test_cleaning_under_load_loses_no_request_and_no_erase(tmp_path, flow):
    ran = run(tmp_path, CLEANING | flow | {"Read_Percentage": 20})
    assert ran.result["host.reads"] + ran.result["host.writes"] == 20_000
    assert ran["Issued_Flash_Erase_CMD"] == ran["Total_GC_Executions"] > 100


def test_the_table_s_programs_are_timed_and_counted(tmp_path):
    ran = run(tmp_path, CLEANING | UNCACHED, Ideal_Mapping_Table="false", CMT_Capacity=1024)
    programs, result = ran["Issued_Flash_Program_CMD"], ran.result
    assert ran["Issued_Flash_Program_CMD_For_Mapping"] > 100
    assert programs >= 20_000 + ran["Issued_Flash_Program_CMD_For_Mapping"]
    assert result["write_amplification"] == pytest.approx(programs / 20_000)
    assert result["write_amplification_by_cause.tables"] > 0
    ideal = run(tmp_path, CLEANING | UNCACHED)
    assert ran["Device_Response_Time"] > ideal["Device_Response_Time"] + 75


@pytest.mark.parametrize("stop_ns", [50_000_000, 1_900_000_000])
def test_iops_need_no_whole_seconds(tmp_path, stop_ns):
    assert run(tmp_path, {"Stop_Time": stop_ns})["IOPS"] == pytest.approx(1e6 / READ_US, rel=0.001)


def test_pages_of_64_kib(tmp_path):
    flow = WRITES | UNCACHED | {"Average_Request_Size": 128, "Address_Alignment_Unit": 128}
    ran = run(tmp_path, flow, Page_Capacity=65536)
    assert (ran["Write_Request_Count"], ran["Issued_Flash_Program_CMD"]) == (100, 100)


def test_a_nearly_full_device_leaves_room_to_go_on(tmp_path):
    flow = WRITES | {"Initial_Occupancy_Percentage": 95, COUNT: 1000}
    ran = run(tmp_path, flow, Enabled_Preconditioning="true", Overprovisioning_Ratio=0.07)
    assert ran["Write_Request_Count"] == 1000
    assert "GC_Exec_Threshold stands for 10 free blocks" in ran.warnings


def test_a_trace_on_a_preconditioned_device(tmp_path):
    flow = trace(tmp_path, light_trace(20), Initial_Occupancy_Percentage=70)
    ran = run(tmp_path, flow, Enabled_Preconditioning="true")
    assert ran["Request_Count"] == 20
    assert (ran.result["workload.precondition"], ran.result["workload.fill"]) == ("steady", [0.7])


def test_a_second_pass_has_the_delays_of_the_first(tmp_path):
    ran = run(tmp_path, trace(tmp_path, light_trace(20), Relay_Count=2))
    assert ran["Request_Count"] == 40
    assert ran["End_to_End_Request_Delay"] == ran["Device_Response_Time"]
    assert ran["End_to_End_Request_Delay"] == pytest.approx((READ_US + CACHED_US) / 2, abs=1)


def test_a_request_of_32_mib(tmp_path):
    ran = run(tmp_path, trace(tmp_path, ["0 0 0 65536 1"]))
    assert (ran["Bytes_Transferred_Read"], ran["Issued_Flash_Read_CMD"]) == (32 << 20, 4096)


def test_the_simple_cache_takes_writes(tmp_path):
    ran = run(tmp_path, WRITES, Caching_Mechanism="SIMPLE")
    assert (ran["Write_Request_Count"], ran["Min_Device_Response_Time"]) == (100, int(CACHED_US))


def test_suspension_lets_reads_pass_programs(tmp_path):
    flows = UNCACHED | {"Stop_Time": 10**8}, WRITES | UNCACHED | {DEPTH: 16, "Seed": 9, COUNT: 600}
    plain = run(tmp_path, *flows)
    suspending = run(tmp_path, *flows, CMD_Suspension_Support="PROGRAM_ERASE")
    assert plain["Issued_Flash_Suspend_Program_CMD"] == 0 < suspending["Issued_Flash_Suspend_Program_CMD"]
    assert suspending["Device_Response_Time"] < 0.5 * plain["Device_Response_Time"]


def test_a_spare_area_below_the_reserve_finishes_or_is_refused_at_once(tmp_path):
    tiny = {"Flash_Channel_Count": 1, "Chip_No_Per_Channel": 1, "Block_No_Per_Plane": 64}
    flow = trace(tmp_path, light_trace(2000), Relay_Count=3)
    ran = run(tmp_path, flow, **tiny, Overprovisioning_Ratio=0.07)
    assert ran["Request_Count"] == 6000
    assert ran["Total_GC_Executions"] > 0
    with pytest.raises(
        InputError, match=r"Overprovisioning_Ratio .* 1\.28 blocks of over-provisioning, too few"
    ):
        run(tmp_path, flow, **tiny, Overprovisioning_Ratio=0.02)


@pytest.mark.parametrize(
    "typed",
    [
        lambda lines: [*lines[:5], "", *lines[5:]],
        lambda lines: [f"{line} " for line in lines],
        lambda lines: [line.replace(" ", "\t") for line in lines],
    ],
    ids=["blank line", "trailing space", "tabs"],
)
def test_blanks_in_a_trace_change_nothing(tmp_path, typed):
    ran = run(tmp_path, trace(tmp_path, typed(light_trace(21))))
    assert (ran["Write_Request_Count"], ran["Read_Request_Count"]) == (11, 10)


def test_operation_2_is_a_discard_and_3_an_error(tmp_path):
    ran = run(tmp_path, trace(tmp_path, ["0 0 0 16 0", "1000000 0 0 16 2"]))
    assert (ran["Read_Request_Count"], ran.result["host.discards"]) == (0, 1)
    with pytest.raises(InputError, match="line 2"):
        run(tmp_path, trace(tmp_path, ["0 0 0 16 0", "1000000 0 0 16 3"]))


@pytest.mark.parametrize("is_on", [False, True])
def test_the_wear_levelling_switches_work(tmp_path, is_on):
    flow = CLEANING | UNCACHED | {"Working_Set_Percentage": 5, "Initial_Occupancy_Percentage": 100}
    switches = dict.fromkeys(("Static_Wearleveling_Enabled", "Dynamic_Wearleveling_Enabled"), is_on)
    ran = run(tmp_path, flow, **switches, Static_Wearleveling_Threshold=2, Enabled_Preconditioning="true")
    assert (ran["Total_WL_Executions"] > 0) == is_on


def test_an_input_is_never_written(tmp_path, command):
    _, workload = small_inputs(tmp_path, READS)
    misspelt = workload.read_text().replace("MQSim_IO_Scenarios", "MQSim_IO_Scenario")
    workload.write_text(misspelt)
    finished = command("mqsim", "-i", "ssdconfig.xml", "-w", "workload.xml")
    assert (finished.returncode, workload.read_text()) == (2, misspelt)
    assert "the root element is MQSim_IO_Scenario, not MQSim_IO_Scenarios" in finished.stderr
    assert command("mqsim", "-i", "missing.xml", "-w", "workload.xml").returncode == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ssdconfig.xml", "workload.xml"]

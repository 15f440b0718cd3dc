"""Runs MQSim's files for a small device, with every read checked."""

import warnings
from dataclasses import dataclass
from xml.etree import ElementTree

from kilnsim import Result, mqsim
from kilnsim.mqsim.samples import write_inputs

# 64 MiB on four chips.
SMALL = {
    "Flash_Channel_Count": 2,
    "Chip_No_Per_Channel": 2,
    "Die_No_Per_Chip": 1,
    "Plane_No_Per_Die": 1,
    "Block_No_Per_Plane": 128,
    "Page_No_Per_Block": 16,
    "Overprovisioning_Ratio": 0.25,
    "Ideal_Mapping_Table": "true",
    "CMD_Suspension_Support": "NONE",
    "Page_Metadat_Capacity": None,
}
COUNT, DEPTH = "Total_Requests_To_Generate", "Average_No_of_Reqs_in_Queue"
READS = {COUNT: 100}
WRITES = {"Read_Percentage": 0, COUNT: 100}
UNCACHED = {"Device_Level_Data_Caching_Mode": "TURNED_OFF"}

# Of 8 KiB, in us: the link, the command, the array and the channel, as docs/mqsim.md adds them up.
READ_US, PROGRAM_US, CACHED_US = 102.44, 777.50, 43.55


@dataclass
class Run:
    result: Result
    flows: list[dict[str, str]]
    ftl: dict[str, str]
    warnings: str

    def __getitem__(self, element):
        """Of the first flow or the FTL, in the output file."""
        return float(self.flows[0][element] if element in self.flows[0] else self.ftl[element])


def run_files(device_file, workload_file):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (result,) = mqsim.run(device_file, workload_file, verify=True)
    output = ElementTree.parse(workload_file.with_name("workload_scenario_1.xml"))
    flows = [{each.tag: each.text for each in flow} for flow in output.iter("Host.IO_Flow")]
    ftl = next(output.iter("SSDDevice.FTL")).attrib
    return Run(result, flows, ftl, "\n".join(str(each.message) for each in caught))


def small_inputs(folder, *flows, **device):
    return write_inputs(folder, SMALL | device, flows)


def run(folder, *flows, **device):
    return run_files(*small_inputs(folder, *flows, **device))


def trace(folder, lines, **flow):
    (folder / "io.trace").write_text("\n".join(lines) + "\n")
    return {"File_Path": "io.trace", **flow}


def light_trace(requests):
    """A write and a read by turns, 10 ms apart."""
    return [f"{10_000_000 * (n + 1)} 0 {16 * (n + 1000 * (n % 2))} 16 {n % 2}" for n in range(requests)]

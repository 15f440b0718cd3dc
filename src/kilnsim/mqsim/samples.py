"""Writes input files for MQSim, as changes to its sample device: for the study, the benchmark and the tests."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from kilnsim.mqsim import names

Changes = Mapping[str, Any]

_RANDOM_READS = {
    "Read_Percentage": 100,
    "Address_Distribution": "RANDOM_UNIFORM",
    "Percentage_of_Hot_Region": 0,
    "Generated_Aligned_Addresses": "true",
    "Address_Alignment_Unit": 16,
    "Average_Request_Size": 16,
    "Variance_Request_Size": 0,
    "Seed": 4242,
    "Average_No_of_Reqs_in_Queue": 1,
    "Bandwidth": 0,
}
_COUNTS = ("Flash_Channel_Count", "Chip_No_Per_Channel", "Die_No_Per_Chip", "Plane_No_Per_Die")


def write_inputs(folder: Path, device: Changes, *scenarios: Sequence[Changes]) -> tuple[Path, Path]:
    """A flow with File_Path is a trace. Any other reads 8 KiB at random at depth 1, but for its changes.

    None leaves an element out, and one that MQSim does not have goes into Device_Parameter_Set.
    """
    root = Element(names.DEVICE_ROOT)
    host, controller = SubElement(root, names.HOST), SubElement(root, names.DEVICE)
    sections = (host, controller, SubElement(controller, names.FLASH))
    sample = {name: value for values in names.SAMPLE_DEVICE.values() for name, value in values.items()}
    values = {**sample, **device}
    for name, value in values.items():
        _add(
            next((each for each in sections if name in names.SAMPLE_DEVICE[each.tag]), controller),
            name,
            value,
        )

    whole_device = {
        name: ",".join(map(str, range(values[count])))
        for name, count in zip(names.RESOURCE_LISTS, _COUNTS, strict=True)
    }
    workload = Element(names.WORKLOAD_ROOT)
    for flows in scenarios:
        scenario = SubElement(workload, names.SCENARIO)
        for changes in flows:
            kind, usual = (names.TRACE, {}) if "File_Path" in changes else (names.SYNTHETIC, _RANDOM_READS)
            flow = SubElement(scenario, kind)
            for name, value in {**names.WHEN_MISSING[kind], **whole_device, **usual, **changes}.items():
                _add(flow, name, value)

    paths = folder / "ssdconfig.xml", folder / "workload.xml"
    for path, document in zip(paths, (root, workload), strict=True):
        indent(document)
        ElementTree(document).write(path, encoding="us-ascii", xml_declaration=True)
    return paths


def _add(parent: Element, name: str, value: object) -> None:
    if value is not None:
        SubElement(parent, name).text = str(value)

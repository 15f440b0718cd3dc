"""MQSim's elements, with the values of its sample files and those that it takes for a missing element."""

DEVICE_ROOT, WORKLOAD_ROOT = "Execution_Parameter_Set", "MQSim_IO_Scenarios"
HOST, DEVICE, FLASH = "Host_Parameter_Set", "Device_Parameter_Set", "Flash_Parameter_Set"
SCENARIO = "IO_Scenario"
SYNTHETIC, TRACE = "IO_Flow_Parameter_Set_Synthetic", "IO_Flow_Parameter_Set_Trace_Based"
SECTOR = 512

Values = dict[str, str | float | None]

SAMPLE_DEVICE: dict[str, Values] = {
    HOST: {
        "PCIe_Lane_Bandwidth": 1.0,
        "PCIe_Lane_Count": 4,
        "SATA_Processing_Delay": 400_000,
        "Enable_ResponseTime_Logging": "false",
        "ResponseTime_Logging_Period_Length": 1_000_000,
    },
    DEVICE: {
        "Seed": 321,
        "Enabled_Preconditioning": "false",
        "Memory_Type": "FLASH",
        "HostInterface_Type": "NVME",
        "IO_Queue_Depth": 65535,
        "Queue_Fetch_Size": 512,
        "Caching_Mechanism": "ADVANCED",
        "Data_Cache_Sharing_Mode": "SHARED",
        "Data_Cache_Capacity": 256 << 20,
        "Data_Cache_DRAM_Row_Size": 8192,
        "Data_Cache_DRAM_Data_Rate": 100,
        "Data_Cache_DRAM_Data_Busrt_Size": 1,
        "Data_Cache_DRAM_tRCD": 13,
        "Data_Cache_DRAM_tCL": 13,
        "Data_Cache_DRAM_tRP": 13,
        "Address_Mapping": "PAGE_LEVEL",
        "Ideal_Mapping_Table": "false",
        "CMT_Capacity": 2 << 20,
        "CMT_Sharing_Mode": "SHARED",
        "Plane_Allocation_Scheme": "CWDP",
        "Transaction_Scheduling_Policy": "PRIORITY_OUT_OF_ORDER",
        "Overprovisioning_Ratio": 0.07,
        "GC_Exec_Threshold": 0.05,
        "GC_Block_Selection_Policy": "RGA",
        "Use_Copyback_for_GC": "false",
        "Preemptible_GC_Enabled": "false",
        "GC_Hard_Threshold": 0.005,
        "Dynamic_Wearleveling_Enabled": "true",
        "Static_Wearleveling_Enabled": "true",
        "Static_Wearleveling_Threshold": 100,
        "Preferred_suspend_erase_time_for_read": 700_000,
        "Preferred_suspend_erase_time_for_write": 700_000,
        "Preferred_suspend_write_time_for_read": 100_000,
        "Flash_Channel_Count": 8,
        "Flash_Channel_Width": 1,
        "Channel_Transfer_Rate": 333,
        "Chip_No_Per_Channel": 4,
        "Flash_Comm_Protocol": "NVDDR2",
    },
    FLASH: {
        "Flash_Technology": "MLC",
        "CMD_Suspension_Support": "ERASE",
        **{f"Page_Read_Latency_{bit}": 75_000 for bit in ("LSB", "CSB", "MSB")},
        **{f"Page_Program_Latency_{bit}": 750_000 for bit in ("LSB", "CSB", "MSB")},
        "Block_Erase_Latency": 3_800_000,
        "Block_PE_Cycles_Limit": 10_000,
        "Suspend_Erase_Time": 700_000,
        "Suspend_Program_Time": 100_000,
        "Die_No_Per_Chip": 2,
        "Plane_No_Per_Die": 2,
        "Block_No_Per_Plane": 2048,
        "Page_No_Per_Block": 256,
        "Page_Capacity": 8192,
        "Page_Metadat_Capacity": 448,
    },
}

RESOURCE_LISTS = {"Channel_IDs": "channels", "Chip_IDs": "chips", "Die_IDs": "dies", "Plane_IDs": "planes"}

_ANY_FLOW: Values = {
    "Priority_Class": "HIGH",
    "Device_Level_Data_Caching_Mode": "WRITE_CACHE",
    **dict.fromkeys(RESOURCE_LISTS, "all"),
    "Initial_Occupancy_Percentage": 0,
}

# MQSim has no values for a flow's missing elements, so these are ours. None: it must be there, if it is needed.
WHEN_MISSING: dict[str, Values] = {
    HOST: SAMPLE_DEVICE[HOST]
    | {"PCIe_Lane_Bandwidth": 0.4, "SATA_Processing_Delay": 0, "ResponseTime_Logging_Period_Length": 400_000},
    DEVICE: SAMPLE_DEVICE[DEVICE]
    | {
        "Seed": 123,
        "Enabled_Preconditioning": "true",
        "IO_Queue_Depth": 1024,
        "Data_Cache_Capacity": 512 << 20,
        "Data_Cache_DRAM_Data_Rate": 800,
        "Data_Cache_DRAM_Data_Busrt_Size": 4,
        "Transaction_Scheduling_Policy": "OUT_OF_ORDER",
        "Preemptible_GC_Enabled": "true",
        "Channel_Transfer_Rate": 300,
    },
    FLASH: SAMPLE_DEVICE[FLASH],
    SYNTHETIC: _ANY_FLOW
    | {
        "Working_Set_Percentage": 100,
        "Synthetic_Generator_Type": "QUEUE_DEPTH",
        "Read_Percentage": None,
        "Address_Distribution": None,
        "Percentage_of_Hot_Region": None,
        "Generated_Aligned_Addresses": "false",
        "Address_Alignment_Unit": None,
        "Request_Size_Distribution": "FIXED",
        "Average_Request_Size": None,
        "Variance_Request_Size": None,
        "Seed": 0,
        "Average_No_of_Reqs_in_Queue": None,
        "Bandwidth": None,
        "Intensity": None,
        "Stop_Time": 0,
        "Total_Requests_To_Generate": 0,
    },
    TRACE: _ANY_FLOW
    | {"File_Path": None, "Percentage_To_Be_Executed": 100, "Relay_Count": 1, "Time_Unit": "NANOSECOND"},
}

SECTIONS_IN = {
    DEVICE_ROOT: (HOST, DEVICE),
    DEVICE: (FLASH,),
    WORKLOAD_ROOT: (SCENARIO,),
    SCENARIO: (SYNTHETIC, TRACE),
}

OTHER_SPELLINGS = {
    "Data_Cache_DRAM_Data_Burst_Size": "Data_Cache_DRAM_Data_Busrt_Size",
    "Page_Metadata_Capacity": "Page_Metadat_Capacity",
    "Prefered_suspend_erase_time_for_read": "Preferred_suspend_erase_time_for_read",
    "Replay_Count": "Relay_Count",
}

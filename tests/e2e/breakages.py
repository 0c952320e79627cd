"""Ways to break a described machine, each with the one finding that it deserves.

A breakage says what the driver, sysfs or the kernel log would show. The rates follow from that, or
from a speed that a real fault has; no figure is chosen to meet a rule's threshold.
"""

import signal
from dataclasses import dataclass
from functools import partial
from typing import Callable

import servers
from described import (FLIP, HANG, LOST, RESET_REQUIRED, after, error, process, series, speed,
                       under_load, xid_line)

QUICK, PASSIVE, STANDARD = (), ("--passive",), ("--suite", "standard")
PAIRS = ("--tests", "memory.read,host.?2?,peer.*")
HOST = ("--tests", "memory.read,host.?2?,host.h2d_remote,numa.read")
MAPS = ("--tests", "memory.*,map.*")

HGX, HGX_PAIR = partial(servers.hgx_h100, gpus=4), partial(servers.hgx_h100, gpus=2)
L40S = partial(servers.l40s, gpus=4)
ALL = (0, 1, 2, 3)

BREAKAGES = {}


@dataclass
class Breakage:
    apply: Callable  # Takes the machine, and its GPU 1.
    code: str
    severity: str
    gpus: tuple = (1,)
    on: Callable = HGX
    args: tuple = QUICK
    says: str = ""  # A pattern in the finding's sentence and action.
    never_says: str = ""
    like_nodes: int = 0  # Healthy hosts that are in the store already.
    past_runs: int = 0  # Runs of this host that are in the store, from before it broke.
    hangs: bool = False
    ports: tuple = ()
    policy: dict = None


def draws(code, severity, gpus=(1,), **options):
    def register(apply):
        BREAKAGES[apply.__name__] = Breakage(apply, code, severity, gpus, **options)
        return apply
    return register


def slow_down(gpu, sm_mhz, reasons, celsius=51):
    gpu.sm_mhz = sm_mhz
    gpu.nvml.update(Reasons=under_load(1, reasons), Temperature=under_load(30, celsius))


def on_link(link, count):
    return [count * (n == link) for n in range(18)]


# The driver as a whole

@draws("driver_error", "critical", (), says="[Rr]eboot")
def the_driver_was_upgraded_without_a_reboot(machine, _):
    machine.nvml["Init"], machine.cuda["start"] = error(18), error(803)


@draws("driver_error", "critical", (), args=PASSIVE)
def the_kernel_module_is_not_loaded(machine, _):
    machine.nvml["Init"], machine.cuda["start"] = error(9), error(100)
    for gpu in machine.gpus:
        gpu.driver = None


@draws("driver_error", "critical", ())
def the_unified_memory_module_is_stuck(machine, _):
    machine.cuda["start"] = error(999)


@draws("driver_error", "critical", (), hangs=True)
def nvml_hangs_as_it_starts(machine, _):
    machine.nvml["Init"] = machine.cuda["start"] = HANG


@draws("gpu_failed", "critical", ALL, hangs=True)
def cuda_hangs_as_it_starts(machine, _):
    machine.cuda["start"] = HANG


@draws("config_drift", "warning", (), args=PASSIVE, like_nodes=3)
def the_node_missed_a_driver_update(machine, _):
    machine.nvml["DriverVersion"] = "570.124.06"


def stop_fabric_manager(machine, fabric, end):
    machine.cuda["start"] = error(802)
    for gpu in machine.gpus:
        gpu.nvml["Fabric"], gpu.nvlinks = fabric, [end] * len(gpu.nvlinks)


@draws("fabric_not_ready", "critical", (), says="fabricmanager")
def the_fabric_manager_is_not_running(machine, _):
    stop_fabric_manager(machine, [2, 0], "switch")


@draws("fabric_not_ready", "critical", ALL, args=PASSIVE)
def the_fabric_manager_never_trained_the_links(machine, _):
    stop_fabric_manager(machine, [1, 0], "down")


@draws("fabric_not_ready", "critical", ALL, on=partial(servers.hgx_b200, gpus=4), args=PASSIVE)
def a_blackwell_waits_for_its_fabric_with_its_links_down(machine, _):
    stop_fabric_manager(machine, [2, 0], "down")


# The job's environment, which is nobody's fault

@draws("not_measured", "unknown", ALL, says="stub")
def the_job_loads_the_toolkits_stub_library(machine, _):
    machine.cuda["start"] = error(34)


@draws("not_measured", "unknown", (0, 1), on=servers.geforce_desktop, says="compat")
def the_container_brings_a_compatibility_library_to_geforce(machine, _):
    machine.cuda["start"] = error(804)


@draws("not_measured", "unknown", ALL, says="MPS")
def the_job_points_to_an_mps_daemon_that_is_gone(machine, _):
    machine.cuda["start"] = error(805)


@draws("not_measured", "unknown", ALL, says="sandbox")
def the_containers_sandbox_refuses_a_system_call(machine, _):
    machine.cuda["start"] = error(304)


@draws("not_measured", "unknown", says="limits")
def the_job_runs_out_of_files_as_it_opens_a_card(_, gpu):
    gpu.cuda["context"] = error(304)


@draws("not_measured", "unknown", ALL, says="driver")
def the_driver_is_older_than_our_runtime(machine, _):
    machine.cuda.update(start=error(35), version=12020)


@draws("not_measured", "unknown", (0,), on=partial(servers.hgx_h100_guest, gpus=1),
       says="confidential", never_says="fabricmanager")
def a_confidential_guests_gpu_is_not_yet_attested(machine, _):
    machine.nvml.update(ConfComputeState=[2, 1, 0], ConfComputeGpusReadyState=0)
    machine.cuda["start"] = error(802)


@draws("not_measured", "unknown", (0, 1, 3), args=("--gpus-expected", 4),
       says="CUDA_VISIBLE_DEVICES", never_says="ower.cycle")
def a_mask_hides_three_of_four(machine, _):
    machine.environment["CUDA_VISIBLE_DEVICES"] = "2"


@draws("not_measured", "unknown", ALL, says="CUDA_VISIBLE_DEVICES")
def an_empty_mask_hides_all(machine, _):
    machine.environment["CUDA_VISIBLE_DEVICES"] = ""


@draws("not_measured", "unknown", (1, 2, 3), args=("--gpus-expected", 4), says="cgroup")
def the_step_was_given_one_of_the_jobs_four(machine, _):
    servers.in_job(machine, 2)


@draws("not_measured", "unknown", says="prohibit", never_says="another process")
def the_compute_mode_is_prohibited(_, gpu):
    gpu.nvml["ComputeMode"] = 2


@draws("not_measured", "unknown", says="with-cuda-archs")
def no_kernel_was_built_for_the_card(_, gpu):
    gpu.cuda["kernel"] = error(209)


@draws("gpu_busy", "unknown")
def a_job_is_running(_, gpu):
    gpu.others = [process()]


@draws("gpu_busy", "unknown", args=("--load-busy",))
def a_job_holds_the_gpu_in_exclusive_mode(machine, gpu):
    servers.in_exclusive_mode(machine)
    gpu.others = [process()]


@draws("gpu_busy", "unknown")
def the_mps_server_has_a_client(machine, gpu):
    servers.with_mps_server(machine)
    gpu.others.append(process(kind="mps_client"))


@draws("gpu_busy", "unknown", (0,), on=servers.geforce_desktop)
def a_job_runs_beside_the_desktop(machine, _):
    machine.gpus[0].others.append(process(utilization=0))


@draws("gpu_busy", "unknown")
def a_job_outside_our_container_shows_only_by_its_memory(machine, gpu):
    servers.in_container(machine, *ALL)
    gpu.others = [process(memory_mib=30000, utilization=0, kind="unlisted")]


@draws("overlap_lost", "warning", ALL, says="CUDA_LAUNCH_BLOCKING")
def launches_are_made_blocking(machine, _):
    machine.environment["CUDA_LAUNCH_BLOCKING"] = "1"


# A GPU that is gone, or does not work

@draws("gpu_missing", "critical", (), args=PASSIVE, says="2A:00")
def a_card_did_not_initialise(_, gpu):
    gpu.is_listed = False


@draws("gpu_missing", "critical", (), args=PASSIVE, says="2A:00")
def the_driver_failed_to_probe_a_card(_, gpu):
    gpu.driver = None


@draws("gpu_missing", "critical", (), args=PASSIVE, past_runs=1, says="2A:00")
def a_card_is_not_on_the_bus_after_a_reboot(machine, gpu):
    machine.remove(gpu)


@draws("gpu_missing", "critical", (), args=PASSIVE, like_nodes=3)
def a_new_node_has_a_card_fewer_than_its_like(machine, gpu):
    machine.remove(gpu)


@draws("gpu_failed", "critical", says="bus|lost")
def a_card_fell_off_the_bus_earlier(machine, gpu):
    gpu.nvml["*"] = LOST
    machine.log = [(5, xid_line(gpu, 79, "GPU has fallen off the bus."))]


@draws("gpu_failed", "critical")
def a_card_falls_off_the_bus_under_load(_, gpu):
    gpu.cuda["triad"] = error(719, xid=79)
    gpu.nvml["*"] = after("triad", LOST)


@draws("gpu_failed", "critical", never_says="another process")
def a_card_is_unavailable_with_nobody_on_it(_, gpu):
    gpu.cuda["context"] = error(46)


@draws("gpu_failed", "critical")
def cuda_does_not_start_for_one_card(_, gpu):
    gpu.cuda["start"] = error(3)


@draws("gpu_failed", "critical", says="signal")
def the_driver_crashes_the_worker(_, gpu):
    gpu.cuda["copy"] = {"signal": signal.SIGUSR1}


@draws("gpu_failed", "critical", hangs=True)
def opening_a_card_hangs(_, gpu):
    gpu.cuda["context"] = HANG


@draws("gpu_failed", "critical", hangs=True)
def a_kernel_never_ends(_, gpu):
    gpu.cuda["fma"] = HANG


@draws("gpu_failed", "critical", args=PASSIVE, hangs=True)
def nvml_hangs_on_one_card(_, gpu):
    gpu.nvml["*"] = HANG


@draws("gpu_failed", "critical", on=servers.hgx_h100, args=PAIRS)
def a_card_does_not_open_for_the_pairs(_, gpu):
    gpu.cuda["context"] = after("context", error(999), count=2)


@draws("gpu_failed", "critical", args=PAIRS, hangs=True)
def opening_a_card_for_the_pairs_hangs(_, gpu):
    gpu.cuda["context"] = after("context", HANG, count=2)


@draws("reset_required", "critical", args=PASSIVE, says="[Rr]eset")
def the_driver_asks_for_a_reset(_, gpu):
    gpu.nvml["Field 230"] = 1


@draws("reset_required", "critical", args=PASSIVE, says="[Rr]eboot")
def the_driver_asks_for_a_reboot(_, gpu):
    gpu.nvml["Field 230"] = 2


@draws("reset_required", "critical", args=PASSIVE)
def getters_answer_that_a_reset_is_required(_, gpu):
    gpu.nvml.update(dict.fromkeys(("Temperature", "Utilization", "RemappedRows", "EccMode",
                                   "VolatileUncorrected", "EnforcedPowerLimit"), RESET_REQUIRED))
    gpu.nvml["Field 230"] = None  # A driver from before that field.


@draws("reset_required", "critical", args=PASSIVE)
def even_the_handle_requires_a_reset(_, gpu):
    gpu.nvml["*"] = RESET_REQUIRED


@draws("reset_required", "critical")
def the_firmware_times_out_under_load(_, gpu):
    gpu.cuda["triad"] = error(719, xid=119)
    gpu.nvml["Field 230"] = after("triad", 1, 0)


@draws("reset_required", "critical", never_says="another process")
def a_card_that_needs_a_reset_is_unavailable(machine, gpu):
    gpu.cuda["context"], gpu.nvml["Field 230"] = error(46), 1
    machine.log = [(5, xid_line(gpu, 120)), (4, xid_line(gpu, 154))]


# Xids

@draws("xid_error", "warning", args=PASSIVE, says="109")
def the_log_holds_a_context_switch_timeout(machine, gpu):
    machine.log = [(9, xid_line(gpu, 109)), (8, xid_line(machine.gpus[2], 31)),
                   (7, xid_line(machine.gpus[2], 43))]


@draws("xid_error", "critical", says="62")
def an_xid_comes_as_an_event_where_no_log_is_readable(machine, gpu):
    machine.log = None
    gpu.cuda["fma"] = series({"xid": 62}, None)


@draws("xid_error", "critical", says="62")
def an_xid_comes_to_the_log_where_events_are_not_supported(_, gpu):
    gpu.nvml["RegisterEvents"] = None
    gpu.cuda["fma"] = series({"xid": 62}, None)


@draws("xid_error", "critical", args=PAIRS, says="74")
def an_xid_comes_during_the_pairs(machine, gpu):
    machine.log = None
    gpu.cuda["peer"] = series({"xid": 74}, None)


# Memory

@draws("data_corruption", "critical")
def a_write_flips_a_bit(_, gpu):
    gpu.cuda["write"] = FLIP


@draws("data_corruption", "critical")
def arithmetic_goes_wrong(_, gpu):
    gpu.cuda["fma"] = FLIP


@draws("data_corruption", "critical")
def a_download_flips_a_bit(_, gpu):
    gpu.cuda["download"] = FLIP


@draws("ecc_errors", "critical", args=PASSIVE)
def a_job_met_a_double_bit_error(machine, gpu):
    gpu.nvml.update(VolatileUncorrected=1, AggregateUncorrected=1)
    machine.log = [(5, xid_line(gpu, 48))]


@draws("ecc_errors", "critical", args=PAIRS)
def an_uncorrected_error_is_counted_during_the_pairs(_, gpu):
    gpu.nvml["VolatileUncorrected"] = after("peer", 1, 0)


@draws("ecc_off", "warning", args=PASSIVE)
def ecc_was_turned_off(_, gpu):
    gpu.nvml.update(EccMode=[0, 0], VolatileUncorrected=None, VolatileCorrected=None)


@draws("row_remap_pending", "warning", args=PASSIVE)
def a_row_awaits_its_spare(machine, gpu):
    gpu.nvml["RemappedRows"] = [0, 1, 1, 0]
    machine.log = [(5, xid_line(gpu, 63))]


@draws("row_remap_pending", "warning", on=servers.v100_mesh, args=PASSIVE, says="page")
def a_page_awaits_its_retirement(_, gpu):
    gpu.nvml.update(RetiredPages=[1, 0], RetiredPagesPendingStatus=1)


@draws("row_remap_failed", "critical", args=PASSIVE)
def a_bank_has_no_spare_row_left(machine, gpu):
    gpu.nvml["RemappedRows"] = [0, 9, 1, 1]
    machine.log = [(5, xid_line(gpu, 64))]


@draws("memory_worn", "warning", args=PASSIVE)
def corrected_errors_pour_in(_, gpu):
    gpu.nvml["VolatileCorrected"] = 5_300_000_000


@draws("memory_worn", "warning", args=PASSIVE)
def most_spare_rows_are_used(_, gpu):
    gpu.nvml["RemappedRows"] = [390, 22, 0, 0]


@draws("memory_worn", "warning", on=servers.v100_mesh, args=PASSIVE)
def the_table_of_retired_pages_is_full(_, gpu):
    gpu.nvml["RetiredPages"] = [55, 9]


@draws("memory_worn", "critical", args=PASSIVE)
def sram_errors_passed_the_makers_limit(_, gpu):
    gpu.nvml["SramThresholdExceeded"] = 1


@draws("inforom_corrupt", "warning", args=PASSIVE)
def the_inforom_fails_its_checksum(_, gpu):
    gpu.nvml["ValidateInforom"] = error(14)


@draws("memory_slow", "warning")
def one_of_five_memory_stacks_drags(_, gpu):
    gpu.cuda["memory"] = speed(0.87)


@draws("memory_slow", "critical", (0,), on=partial(servers.l40s, gpus=1))
def a_lone_card_without_a_reference_has_half_its_bandwidth(machine, _):
    machine.gpus[0].cuda["memory"] = speed(0.5)


@draws("pattern_slow", "critical", args=MAPS, says="map.sm")
def one_sm_is_slow(_, gpu):
    gpu.cuda["sm 77"] = speed(0.5)


@draws("pattern_slow", "critical", args=MAPS, says="map.memory")
def one_region_is_slow(_, gpu):
    gpu.cuda["gib 41"] = speed(0.6)


@draws("implausible_result", "unknown")
def the_gpus_timer_runs_slow(_, gpu):
    gpu.cuda["memory"] = speed(1.3)


@draws("recovered", "note")
def memory_is_slow_only_at_the_first_try(_, gpu):
    gpu.cuda["memory"] = after("context", None, speed(0.8), count=2)


@draws("ecc_errors", "critical")
def the_retest_of_a_slow_card_meets_an_uncorrected_error(_, gpu):
    gpu.cuda["memory"] = after("context", None, speed(0.8), count=2)
    gpu.nvml["VolatileUncorrected"] = after("context", 1, 0, count=2)


@draws("power_brake", "critical")
def the_retest_of_a_slow_card_meets_the_power_brake(_, gpu):
    gpu.cuda["memory"] = after("context", None, speed(0.8), count=2)
    gpu.nvml.update(Reasons=after("context", under_load(1, 0x88), under_load(1, 0), count=2),
                    SmClock=after("context", under_load(345, 495), under_load(345, 1980), count=2))


@draws("regression", "warning", (0,), on=partial(servers.hgx_b200, gpus=1), past_runs=3)
def a_lone_card_has_lost_a_little(machine, _):
    machine.gpus[0].cuda["memory"] = speed(0.93)


@draws("config_drift", "warning", ALL, args=PASSIVE, policy={"expect": [{"model": "*H200*"}]},
       says="H100")
def a_delivery_is_of_another_model_than_was_ordered(machine, _):
    assert machine.gpus[0].model is servers.H100


@draws("config_drift", "warning", args=PASSIVE, policy={"expect": [{"vbios": "96.00.DA.*"}]})
def a_card_lacks_the_vbios_of_the_contract(_, gpu):
    gpu.nvml["VbiosVersion"] = "96.00.74.00.01"


@draws("card_swapped", "note", args=PASSIVE, past_runs=1)
def a_card_was_replaced(_, gpu):
    gpu.uuid = "GPU-7d0f3c52-91be-4a06-8c11-52e6a9b0d4f3"


# Power, heat and clocks

@draws("power_brake", "critical")
def a_power_supply_pulls_the_brake(_, gpu):
    slow_down(gpu, 495, 0x08 | 0x80)


@draws("thermal_throttle", "warning")
def a_heat_sink_has_come_loose(_, gpu):
    slow_down(gpu, 1110, 0x20, celsius=87)


@draws("thermal_throttle", "warning")
def the_hardware_halves_the_clock_for_heat(_, gpu):
    slow_down(gpu, 990, 0x08 | 0x40, celsius=92)


@draws("thermal_throttle", "warning", says="memory at 96", never_says="rgc")
def the_memory_overheats_beside_a_cool_chip(_, gpu):
    slow_down(gpu, 1005, 0x20, celsius=62)
    gpu.nvml["Field 82"] = under_load(36, 96)


@draws("clock_low", "warning")
def a_cold_card_claims_to_be_hot(_, gpu):
    slow_down(gpu, 345, 0x20, celsius=38)


@draws("clock_low", "warning", says="rgc|rac")
def a_job_left_the_clock_locked(_, gpu):
    slow_down(gpu, 1005, 0x02)


@draws("clock_low", "warning")
def a_job_left_the_memory_clock_low(_, gpu):
    gpu.memory_mhz = 1593


@draws("clock_low", "warning")
def a_card_is_stuck_at_its_idle_clock_under_a_power_cap(_, gpu):
    slow_down(gpu, 345, 0x04)


@draws("power_limit_low", "warning", says="nvidia-smi -pl")
def a_job_left_the_power_limit_low(_, gpu):
    gpu.nvml.update(EnforcedPowerLimit=400000, PowerManagementLimit=400000)
    slow_down(gpu, 1410, 0x04)


@draws("power_limit_low", "warning", says="BMC|outside")
def the_bmc_caps_the_power(_, gpu):
    gpu.nvml["EnforcedPowerLimit"] = 400000
    slow_down(gpu, 1410, 0x04)


@draws("compute_slow", "warning")
def arithmetic_sags_for_no_stated_reason(_, gpu):
    gpu.cuda["fma"] = speed(0.8)


@draws("sustained_slow", "warning", on=partial(servers.l40s, gpus=3),
       args=("--tests", "sustained.*"))
def the_card_sags_only_under_a_long_load(_, gpu):
    gpu.cuda["memory"] = after("memory", speed(0.8), count=500)


# The host link

@draws("pcie_gen", "critical", ALL, policy={"expect": [{"pcie_gen": 5}]})
def a_delivery_has_slots_of_the_last_generation(machine, _):
    for gpu in machine.gpus:
        gpu.above.top = (4, 16)


@draws("under_floor", "warning", ALL, policy={"expect": [{"floors": {"host.h2d": 41}}]})
def every_card_of_a_delivery_is_a_little_slow_at_its_host_link(machine, _):
    for gpu in machine.gpus:
        gpu.cuda["upload"] = speed(0.95)


@draws("pcie_width", "critical")
def a_card_trains_at_half_its_width(_, gpu):
    gpu.now = (5, 8)


@draws("pcie_width", "critical", (0, 1), on=L40S, args=PAIRS)
def a_switchs_uplink_trains_at_a_quarter_of_its_width(_, gpu):
    gpu.path[1].now = (4, 4)


@draws("pcie_width", "critical", on=partial(servers.l40s_guest, gpus=4))
def a_guests_card_trains_at_half_its_width(_, gpu):
    gpu.now = (4, 8)


@draws("pcie_gen", "critical")
def a_card_trains_two_generations_down(_, gpu):
    gpu.now = (3, 16)


@draws("link_limited", "warning", on=L40S)
def a_card_sits_on_a_riser_of_one_lane(_, gpu):
    gpu.above.top = (3, 1)


@draws("pcie_replays", "warning")
def a_poor_signal_causes_replays(_, gpu):
    gpu.nvml["PcieReplayCounter"] = after("upload", 9400, 1200)
    gpu.cuda["upload"] = speed(0.8)


@draws("pcie_replays", "warning", on=L40S, args=PAIRS)
def replays_come_only_during_the_pairs(_, gpu):
    gpu.nvml["PcieReplayCounter"] = after("peer", 3100, 0)


@draws("host_link_slow", "warning", on=partial(servers.l40s, gpus=8), args=HOST)
def a_link_is_slow_at_its_full_width(_, gpu):
    gpu.cuda.update(upload=speed(0.8), download=speed(0.8))


@draws("host_link_slow", "warning", (0,), on=partial(servers.gh200, gpus=1))
def a_lone_superchips_c2c_link_is_slow(machine, _):
    machine.gpus[0].cuda.update(upload=speed(0.3), download=speed(0.3))


@draws("numa_misplaced", "warning", args=HOST)
def the_firmware_names_the_wrong_numa_node(machine, gpu):
    machine.memory["far_share"] = 0.7
    gpu.numa_node = 1


@draws("host_memory_slow", "warning", (), on=HGX_PAIR, args=HOST, like_nodes=3)
def half_of_a_sockets_dimms_are_missing(machine, _):
    machine.cuda["numa.read 0"] = speed(0.5)


# Between GPUs

@draws("nvlink_down", "critical", args=PAIRS)
def two_nvlinks_are_down(_, gpu):
    gpu.nvlinks[4:6] = ["down"] * 2


@draws("nvlink_down", "critical", ALL, args=PASSIVE)
def a_dead_nvswitch_costs_every_gpu_its_links(machine, _):
    for gpu in machine.gpus:
        gpu.nvlinks[:4] = ["down"] * 4


@draws("nvlink_down", "critical", args=PASSIVE)
def a_card_reports_no_nvlinks_at_all(_, gpu):
    gpu.nvml["NvLinks"] = None


def remove_bridge(machine):
    for gpu in machine.gpus[:2]:
        gpu.nvlinks = ["down"] * 12


@draws("nvlink_down", "warning", (0, 1), on=servers.a100_pcie, args=PAIRS, like_nodes=3)
def a_new_node_came_without_a_bridge(machine, _):
    remove_bridge(machine)


@draws("nvlink_down", "critical", (0, 1), on=servers.a100_pcie, args=PAIRS, past_runs=1)
def a_bridge_has_come_loose(machine, _):
    remove_bridge(machine)


@draws("nvlink_errors", "warning", args=PAIRS)
def an_nvlink_replays_during_the_pairs(_, gpu):
    gpu.nvml["Field 161"] = after("peer", on_link(7, 5210), on_link(7, 0))
    gpu.cuda["peer"] = speed(0.7)


@draws("nvlink_errors", "warning", args=PAIRS)
def an_nvlinks_errors_account_for_its_xid(_, gpu):
    gpu.nvml["Field 162"] = after("peer", on_link(7, 1), on_link(7, 0))
    gpu.cuda["peer"] = series({"xid": 74}, None)


@draws("nvlink_errors", "warning", on=partial(servers.hgx_b200, gpus=4), args=PASSIVE)
def a_blackwells_nvlink_keeps_retraining(_, gpu):
    gpu.nvml.update({"Field 213": on_link(11, 37), "Field 215": on_link(11, 37)})


@draws("peer_slow", "warning", on=servers.hgx_h100, args=PAIRS)
def a_cards_nvlinks_are_slow_without_errors(_, gpu):
    gpu.cuda["peer"] = speed(0.8)


@draws("peer_slow", "warning", on=L40S, args=PAIRS, like_nodes=3, says="peer access")
def a_card_has_lost_its_peer_access(_, gpu):
    gpu.has_peer_access = False


@draws("acs_redirect", "warning", (0, 1), on=L40S, args=PAIRS)
def acs_is_on_in_one_switch(machine, _):
    for gpu in machine.gpus[:2]:
        gpu.above.acs_control = 0x1D


@draws("peer_failed", "critical", (1, 2), args=PAIRS, says="failed: peer.write: a described")
def copies_between_two_cards_fail(_, gpu):
    gpu.cuda["to 2"] = error(220)


@draws("peer_failed", "critical", (1, 2), args=PAIRS, hangs=True)
def copies_between_two_cards_hang(_, gpu):
    gpu.cuda["to 2"] = HANG


@draws("peer_failed", "critical", args=PAIRS)
def every_copy_with_one_card_fails(_, gpu):
    gpu.cuda["peer"] = error(220)


@draws("peer_failed", "critical", (), args=PAIRS, says="no pair failed alone", hangs=True)
def both_pairs_of_a_round_hang_once(machine, _):
    for first in (0, 2):
        machine.gpus[first].cuda[f"to {first + 1}"] = series(HANG, None)


@draws("peer_failed", "critical", (), args=PAIRS, says="no pair failed alone.*error 999")
def peer_access_fails_once(_, gpu):
    gpu.cuda["enable peer"] = series(error(999), None)


@draws("gpu_failed", "critical", on=servers.hgx_h100, args=PAIRS)
def a_card_falls_off_the_bus_during_the_pairs(_, gpu):
    gpu.cuda.update(peer=error(719, xid=79), context=after("peer", error(999)))
    gpu.nvml["*"] = after("peer", LOST)


@draws("data_corruption", "critical", args=PAIRS)
def one_card_garbles_its_copies_with_all_others(_, gpu):
    gpu.cuda["peer"] = FLIP


@draws("data_corruption", "critical", (0, 1), on=partial(servers.l40s, gpus=2), args=PAIRS,
       says="IOMMU", never_says="[Rr]eplace|[Rr]eturn")
def a_translating_iommu_garbles_peer_copies(machine, gpu):
    machine.iommu = "DMA-FQ"
    gpu.cuda["peer"] = FLIP

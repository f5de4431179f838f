"""opcontrol --check on real kernels, PMUs and device trees."""

import pytest
from debian import output
from findings import check
from machine import Guest


def test_root_has_all_that_debians_kernel_offers(guest):
    found = check(guest)
    for topic in ["Sampling", "Permissions", "Locked memory", "Kernel names", "BPF"]:
        assert found[topic].verdict == "yes", topic
    assert found["tracefs"].verdict == found["cgroups"].verdict == "yes"
    in_kernel = guest.arch != "armhf"
    assert found["Unwinding"].verdict == ("yes" if in_kernel else "partly")
    assert ("in the kernel" if in_kernel else "has no BPF") in found["Unwinding"].text
    driver = {"arm64": "armv8_pmuv3", "armhf": "armv7_cortex_a15"}.get(guest.arch)
    assert found["PMU"].verdict == ("yes" if driver else "no")
    assert (driver or "virtual machine hides it") in found["PMU"].text


def test_debians_configuration_lacks_nothing(guest):
    guest.put({"/work/config": guest.kernel.config})
    found = check(guest, "--kernel-config=config")
    assert found.pop("Permissions").verdict == "partly"
    assert {finding.verdict for finding in found.values()} == {"yes"}


@pytest.mark.parametrize("arch", ["arm64"])
@pytest.mark.parametrize(
    "paranoia, verdict, text, names",
    [
        (3, "no", "nothing", "no"),
        (2, "partly", "the user code", "no"),
        (1, "partly", "no daemon", "yes"),
        (0, "yes", "whole system", "yes"),
    ],
)
def test_user_at_each_level_of_paranoia(boot, arch, paranoia, verdict, text, names):
    guest = boot(arch)
    refused = paranoia == 3
    with guest.sysctl(f"kernel.perf_event_paranoid={paranoia}"):
        found = check(guest, user=True, status=int(refused))
    assert found["Permissions"].verdict == verdict
    assert text in found["Permissions"].text
    assert found["Kernel names"].verdict == names
    assert found["PMU"].verdict == ("untried" if refused else "yes")
    assert ("perf_event_paranoid=2" in found["Sampling"].cure) == refused


@pytest.mark.parametrize("arch", ["arm64"])
def test_root_is_told_of_restrictive_settings(boot, arch):
    guest = boot(arch)
    with guest.sysctl("kernel.kptr_restrict=2"):
        assert "kptr_restrict=1" in check(guest)["Kernel names"].cure


@pytest.mark.parametrize("arch", ["amd64"])
def test_unwinder_without_the_bpf_compiler_is_told_to_turn_it_on(boot, arch):
    guest = boot(arch)
    with guest.sysctl("net.core.bpf_jit_enable=0"):
        found = check(guest)["Unwinding"]
    assert found.verdict == "partly" and "bpf_jit_enable=1" in found.cure


@pytest.mark.parametrize("arch", ["armhf"])
def test_board_without_a_pmu_node_is_told_which_to_add(boot, arch):
    found = check(boot(arch, pmu=False))
    assert found["Sampling"].verdict == "yes"
    assert found["PMU"].text == "the device tree has no pmu node"
    # With this string the other armhf guests have a PMU.
    assert 'compatible = "arm,cortex-a15-pmu"' in found["PMU"].cure


@pytest.mark.long
@pytest.mark.parametrize("arch", ["arm64"])
def test_timer_without_high_resolution_is_pointed_out(boot, arch):
    found = check(boot(arch, options="highres=off"))["Sampling"]
    assert found.verdict == "partly"
    assert "at 250 Hz" in found.text  # Debian's CONFIG_HZ
    assert "highres=off" in found.cure


class MiswiredBoard(Guest):
    """Its device tree gives the PMU an interrupt that is not the PMU's."""

    def _board(self, cpu, pmu):
        words = super()._board(cpu, pmu)
        output("fdtput", "-tx", words[-1], "/pmu", "interrupts", 1, 6, 304)
        return words


@pytest.mark.long
@pytest.mark.parametrize("arch", ["armhf"])
def test_pmu_that_never_interrupts_is_told_from_one_that_is_absent(arch):
    with MiswiredBoard(arch) as board:
        found = check(board)["PMU"]
    assert found.verdict == "partly"
    assert "count but never interrupt" in found.text
    assert "interrupt-affinity in the device tree's node /pmu" in found.cure

import pytest


@pytest.mark.parametrize(("device", "is_ufs"), [("phone-ufs", True), ("nvme-tlc", False)])
def test_the_exported_job_expects_the_device_s_controller(guest, command, tmp_path, device, is_ufs):
    assert command("gem5", "export", "tiny", "files", "--device", device).returncode == 0
    assert ("expect_ufs" in (tmp_path / "files/job").read_text()) == is_ufs
    assert (tmp_path / "files/initramfs").read_bytes() == guest.initramfs.read_bytes()

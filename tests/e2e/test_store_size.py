"""What a health check leaves in the store, where it may run every few minutes for years."""

from pathlib import Path

from launching import require_agent
from programs import fleetbw

require_agent()


def stored_bytes():
    return sum(path.lstat().st_size for path in Path("store").rglob("*") if path.is_file())


def test_a_passive_check_of_eight_gpus_stores_20_kib_at_most():
    fleetbw("check", "--simulate=8", "--passive", "--store=store")
    for _ in range(2):
        before = stored_bytes()
        fleetbw("check", "--simulate=8", "--passive", "--store=store")
        assert stored_bytes() - before <= 20 * 1024


def test_a_passive_checks_page_stands_alone_and_gives_the_finding():
    fleetbw("check", "--simulate=2", "--passive", "--fault=localhost:1=ecc_errors", "--store=store",
            status=2)
    page = Path("store/latest/report.html").read_text()
    assert page.startswith("<!doctype html>") and page.endswith("</html>\n")
    assert "ecc_errors" in page and "simulated" in page.lower()
    assert "<script" not in page and "{{" not in page

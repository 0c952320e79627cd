"""The time and the bytes that the page's first view of a large fleet takes in Chromium."""

import argparse
import json
import random
import statistics
import tempfile
import time

import browser
import records
from serving import serving


def noisy_fleet(nodes):
    """Yields records whose every figure differs, so that they compress as badly as real ones."""
    noise = random.Random(1)
    for number in range(1, nodes + 1):
        node = records.node(f"n{number}", suite="quick")
        for gpu in node["gpus"]:
            gpu["results"]["overlap.efficiency"] = {"median": 96}
            for name, result in gpu["results"].items():
                result["median"] *= noise.gauss(1, 0.003 if name.startswith("memory.") else 0.01)
            if noise.random() < 0.005:
                gpu["results"]["memory.read"]["median"] *= 0.85
        yield node


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2048, help="of eight GPUs each")
    nodes = parser.parse_args().nodes
    if not browser.AVAILABLE:
        print(f"skipped: needs {browser.NEEDS}")
        return
    with tempfile.TemporaryDirectory() as store:
        records.write_run(store, noisy_fleet(nodes))
        began_s = time.monotonic()
        with serving(store) as server:
            server.get("/", method="HEAD")
            start_up_s = time.monotonic() - began_s
            samples = json.loads(browser.run_script("first-view.js", server.url))

    def median(key):
        return statistics.median(sample[key] for sample in samples)

    print(f"{8 * nodes} GPUs, empty browser cache, median of {len(samples)} visits")
    for what, figure, target, unit in [("first view", median("first_view_s"), 2, "s"),
                                       ("transferred", median("bytes") / 1e6, 1, "MB")]:
        print(f"{what}: {figure:.2f} {unit}, target {target} {unit}: "
              f"{'met' if figure <= target else 'missed'}")
    print(f"the server's start-up, which a visit at that moment waits for: {start_up_s:.2f} s")
    print(f"the first visit after it: {samples[0]['first_view_s']:.2f} s")
    print(f"recolouring and sorting: {median('redraw_s'):.2f} s")


if __name__ == "__main__":
    main()

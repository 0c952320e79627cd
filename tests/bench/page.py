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

LEAF_NODES = 32
RAILS = 8
SLOW_LEAVES = {3: range(RAILS), 40: [5]}  # The rails on which each is slow.


def noisy_port(number, rail, nodes, noise):
    """A port that met two partners in its own leaf, and one in each of the next leaves."""
    def leaf_of(node):
        return (node - 1) // LEAF_NODES

    def rate(share=1.0):
        return round(48.5 * share * noise.gauss(1, 0.01), 5)

    def own_share(node):
        return 0.7 if (node * RAILS + rail) % 397 == 0 else 1

    def transfer(step, partner):
        ends = leaf_of(number), leaf_of(partner)
        far = {"partner_switch": f"leaf{ends[1] + 1}", "sharing": LEAF_NODES}
        is_far = ends[0] != ends[1]
        slow_leaf = is_far and any(rail in SLOW_LEAVES.get(end, []) for end in ends)
        share = min(0.5 if slow_leaf else 1, own_share(number), own_share(partner))
        return {"partner": f"n{partner}", "round": step, "send": rate(share),
                "receive": rate(share), "latency_us": 1.5, "mismatches": 0,
                "partner_send": rate(own_share(partner)),
                "partner_receive": rate(own_share(partner)), **(far if is_far else {})}

    partners = [((number - 1) ^ 1) + 1, ((number - 1) ^ 2) + 1,
                ((number - 1) ^ LEAF_NODES) + 1, ((number - 1) ^ 2 * LEAF_NODES) + 1]
    transfers = [transfer(step, partner) for step, partner in enumerate(partners, 1)
                 if partner <= nodes]
    figures = {"net.send": max(one["send"] for one in transfers),
               "net.receive": max(one["receive"] for one in transfers),
               "net.gpu_send": rate(own_share(number)), "net.gpu_receive": rate(own_share(number)),
               "net.latency": noise.gauss(1.5, 0.03)}
    return {"name": f"mlx5_{rail}:1", "pci_bus_id": f"00000000:{0x19 + 0x10 * rail:02X}:00.0",
            "switch": f"leaf{leaf_of(number) + 1}", "transfers": transfers,
            "facts": {"port_state": "active", "rdma": True, "link_layer": "infiniband",
                      "rate_gbit_per_s": 400},
            "results": {name: {"median": figure, "revision": 1}
                        for name, figure in figures.items()}}


def noisy_fleet(nodes):
    """Yields records with every headline figure, each different, so that they compress as badly
    as real ones."""
    noise = random.Random(1)
    tests = {test["name"]: test for test in records.suite_tests("standard")}
    for number in range(1, nodes + 1):
        node = records.node(f"n{number}", suite="quick")
        node["links"] = [{"from": index, "to": index ^ 1, "path": "nvlink", "nvlinks": 18,
                          "results": {"peer.write": records.result(tests["peer.write"], noise)}}
                         for index in range(8)]
        node["results"] = {name: {"median": noise.gauss(figure, figure / 100)} for name, figure in
                           [("numa.read", 250), ("nccl.node", 470), ("nccl.fleet", 350)]}
        node["ports"] = [noisy_port(number, rail, nodes, noise) for rail in range(RAILS)]
        for gpu in node["gpus"]:
            gpu["results"]["overlap.efficiency"] = {"median": 96}
            gpu["results"]["compute.bf16"] = {"median": 852000}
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

    print(f"{8 * nodes} GPUs and as many ports, empty cache, median of {len(samples)} visits")
    for what, figure, target, unit in [("first view", median("first_view_s"), 2, "s"),
                                       ("transferred", median("bytes") / 1e6, 1.2, "MB")]:
        print(f"{what}: {figure:.2f} {unit}, target {target} {unit}: "
              f"{'met' if figure <= target else 'missed'}")
    print(f"the server's start-up, which a visit at that moment waits for: {start_up_s:.2f} s")
    print(f"the first visit after it: {samples[0]['first_view_s']:.2f} s")
    print(f"then the network view: {median('network_s'):.2f} s and "
          f"{median('network_bytes') / 1e6:.2f} MB, with {samples[0]['slow_leaves']} slow "
          "leaves framed")
    print(f"recolouring and sorting: {median('redraw_s'):.2f} s")


if __name__ == "__main__":
    main()

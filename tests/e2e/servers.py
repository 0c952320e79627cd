"""Healthy machines, for described.py."""

from described import Machine, Model

H100 = Model("NVIDIA H100 80GB HBM3", 0x2330, (9, 0), 132, 81559, 5120, 2619, 1980, 50, 700,
             (5, 16), nvlinks=18, pin_share=0.957, link_shares=(0.67, 0.77, 0.885))


def hgx(model, host, platform, gpus=8):
    """Each GPU has a PCIe switch of its own, whose second port is for its network card."""
    machine = Machine(host, platform)
    for number, bus in enumerate((0x18, 0x2A, 0x3A, 0x5D, 0x9A, 0xAB, 0xBA, 0xDB)[:gpus]):
        port = machine.switch(bus - 3, 2, socket=number // 4)[0]
        machine.gpu(model, f"0000:{bus:02x}:00.0", port).nvlinks = ["switch"] * model.nvlinks
    return machine


def hgx_h100(host="n1", gpus=8):
    machine = hgx(H100, host, "HGX H100 server", gpus)
    for n, port in enumerate(machine.switch(0x02, 4, top=(3, 2))):
        machine.device(f"0000:{5 + n:02x}:00.0", port, top=(3, 2), driver="nvidia-nvswitch",
                       vendor="0x10de", device="0x22a3", **{"class": "0x068000"})
    return machine

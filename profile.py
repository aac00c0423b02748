"""Two servers on a link of their own, for measuring what IOMMU protection costs with iommulab.

Instructions:
When the experiment is ready, save its manifest. Then, in a checkout of iommulab on your own machine:

    iommulab inventory cloudlab manifest.xml --reboot >cloudlab.yml
    make reproduce INVENTORY=cloudlab.yml SCALE=night ARGS="--deadline 15h"

That ends within a lease of 16 hours.
"""

# CloudLab prescribes this file's name and place, and may run it with Python 2.

IMAGES = [
    ("urn:publicid:IDN+emulab.net+image+emulab-ops//UBUNTU24-64-STD", "Ubuntu 24.04"),
    ("urn:publicid:IDN+emulab.net+image+emulab-ops//UBUNTU22-64-STD", "Ubuntu 22.04"),
]


def main():
    # type: () -> None
    from geni import portal
    from geni.rspec import emulab, pg  # noqa: F401 (importing emulab gives a link its options)

    context, kind = portal.context, portal.ParameterType
    context.defineParameter(
        "node_type", "Node type, such as r650, r6525 or d7525", kind.NODETYPE, "c6525-100g"
    )
    context.defineParameter("image", "Disk image", kind.IMAGE, IMAGES[0][0], IMAGES)
    context.defineParameter("link_gbps", "The link's rate in Gb/s, or 0 for any", kind.INTEGER, 100)
    chosen = context.bindParameters()

    request = context.makeRequestRSpec()
    link = request.Link("test")
    if chosen.link_gbps:
        link.bandwidth = chosen.link_gbps * 10**6  # in kb/s
    link.setNoBandwidthShaping()
    if hasattr(link, "setJumboFrames"):  # CloudLab's own geni-lib has it, and older releases do not
        link.setJumboFrames()
    for number, role in enumerate(("dut", "generator"), 1):
        node = request.RawPC(role)
        node.hardware_type, node.disk_image = chosen.node_type, chosen.image
        interface = node.addInterface("test")
        interface.addAddress(pg.IPv4Address("10.10.1." + str(number), "255.255.255.0"))
        link.addInterface(interface)
    context.printRequestRSpec(request)


if __name__ == "profile":
    # Python started in this folder finds this file before its own profiler, which cProfile imports.
    import runpy
    import sysconfig

    globals().update(runpy.run_path(sysconfig.get_path("stdlib") + "/profile.py", run_name="profile"))
else:
    main()

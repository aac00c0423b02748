---
argument_specs:
  main:
    short_description: Install the packages and programs that experiments need
    options:
      tools_packages:
        description: What the shipped experiments and the read-back need.
        type: list
        elements: str
      tools_workload_packages:
        description: What only some experiments need. One that cannot be installed is left out.
        type: list
        elements: str
      tools_installs_workloads:
        description: Whether to install tools_workload_packages. By default it does not.
        type: bool
      tools_alone_packages:
        description: What iommulab gives as tools_packages to a DUT with no generator.
        type: list
        elements: str
      tools_extra_packages:
        description: What the user's own experiments need. The default is iommulab_packages.
        type: list
        elements: str
      tools_programs:
        description: Programs on the controller, which are copied to /usr/local/bin.
        type: list
        elements: path

---
argument_specs:
  main:
    short_description: Patch, configure and compile a kernel
    description: The inputs and the output are on the controller, whichever host builds.
    options:
      kernel_build_source:
        description: The source, as a tarball with one top folder.
        type: path
        required: true
      kernel_build_patches:
        description: The patches, in their order.
        type: list
        elements: path
        default: []
      kernel_build_base_config:
        description: The file of the configuration to start from. If it is empty, that is tinyconfig.
        type: str
        default: ""
      kernel_build_fragments:
        description: The configuration fragments to add.
        type: list
        elements: path
        default: []
      kernel_build_modules:
        description: If there are any, the base configuration keeps only these modules and those that they need.
        type: list
        elements: str
        default: []
      kernel_build_output:
        description: An existing folder that receives vmlinuz, config and any linux-image.deb.
        type: path
        required: true
      kernel_build_deb:
        description: Whether to make linux-image.deb.
        type: bool
        default: false
      kernel_build_architecture:
        description: The machine that is to boot it, as uname -m names it.
        type: str
        choices: [x86_64, aarch64]
        default: x86_64
      kernel_build_suffix:
        description: What is appended to the kernel's release.
        type: str
        default: -iommulab
      kernel_build_folder:
        description: The folder on the build host for the compiler's cache, and for the tree while it is built.
        type: path
        default: ~/.cache/iommulab/build
      kernel_build_installs_tools:
        description: Whether to install the packages that the build host lacks. By default, all but the controller do.
        type: bool
      kernel_build_packages:
        description: The packages that every build needs.
        type: list
        elements: str
      kernel_build_deb_packages:
        description: The further packages that linux-image.deb needs.
        type: list
        elements: str

---
argument_specs:
  main:
    short_description: Download Debian's source of Linux
    options:
      kernel_source_folder:
        description: An existing, empty folder. The source ends up in it as linux.tar.xz.
        type: path
        required: true
      kernel_source_release:
        description: The Debian release whose package is taken.
        type: str
        default: trixie
      kernel_source_package:
        description: The package's name.
        type: str
        default: linux-source-6.12

---
argument_specs:
  main:
    short_description: Find a Debian release's mirrors in the machine's own apt sources
    description: It sets debian_mirrors_found, a list of arguments for mmdebstrap.
    options:
      debian_mirrors_release:
        description: The release's code name.
        type: str
        default: trixie

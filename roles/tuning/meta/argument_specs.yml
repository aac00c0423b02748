---
argument_specs:
  main:
    short_description: Tune a host's processor and test NIC
    description: It also stops apt's timers. The journal role must run first.
    options:
      tuning_choices:
        description: What to set, by the names in docs/servers.md without iommulab_tune_.
        type: dict
        default: {}
      tuning_required:
        description: The choices that the host must take. Any other that it lacks or refuses is only reported.
        type: list
        elements: str
        default: []

---
argument_specs:
  main:
    short_description: Put the distribution's Xen on a host, outside its boot menu
    description: The journal role must run first.
    options: {}

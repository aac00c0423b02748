---
argument_specs:
  main:
    short_description: Lend the modules in library/ to the roles that depend on this one
    options: {}

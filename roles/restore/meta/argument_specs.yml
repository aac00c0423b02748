---
argument_specs:
  main:
    short_description: Put back all that the journal holds, and remove the journal
    options: {}

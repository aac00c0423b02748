---
- name: spare-strict
  summary: The tree, with one spare address before it.
  mode: strict
  designs: [spare, strict, none]
  kernel: spare

---
dependencies:
  - role: host_modules

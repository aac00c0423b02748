---
takeover_passthrough: false

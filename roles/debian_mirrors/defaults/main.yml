---
# The role sets debian_mirrors_found: mmdebstrap's arguments for this release, from the machine's own apt sources.
debian_mirrors_release: trixie

---
debian_mirrors_release: trixie

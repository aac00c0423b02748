---
- name: Find the Debian mirrors that this machine uses
  ansible.builtin.command:
    argv:
      - apt-get
      - indextargets
      - --format
      - deb $(REPO_URI) $(RELEASE) main
      - "Origin: Debian"
      - "Created-By: Packages"
  register: debian_mirrors_sources
  changed_when: false
  # A machine without apt, or without this release, leaves the choice to mmdebstrap.
  failed_when: false

- name: Keep those of the release
  ansible.builtin.set_fact:
    debian_mirrors_found: >-
      {{ debian_mirrors_sources.stdout_lines | default([])
         | select('search', ' ' ~ debian_mirrors_release ~ '(-security|-updates)? main$') | unique | list }}

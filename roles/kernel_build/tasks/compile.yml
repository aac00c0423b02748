---
- name: Compile the kernel
  ansible.builtin.script:
    cmd: >-
      compile {{ kernel_build_suffix | quote }}
      {{ 'bindeb-pkg' if kernel_build_deb else kernel_build_target.image | basename }} {{ kernel_build_target.image }}
    chdir: "{{ kernel_build_work.path }}/linux"
    creates: "{{ kernel_build_work.path }}/vmlinuz"
  environment:
    CCACHE_DIR: "{{ kernel_build_home.path }}/ccache"
    # A server's first build is the one that its user waits for, so a miss skips ccache's own preprocessing.
    # Guests' kernels need that step: it lets two configurations share their objects.
    CCACHE_DEPEND: "{{ '1' if kernel_build_deb and not lookup('env', 'CCACHE_NODEPEND') else omit }}"

- name: Fetch what was built
  ansible.builtin.fetch:
    src: "{{ kernel_build_work.path }}/{{ item }}"
    dest: "{{ kernel_build_output }}/"
    flat: true
  loop: "{{ ['config', 'vmlinuz'] + (['linux-image.deb'] if kernel_build_deb else []) }}"

---
- name: Compile the kernel
  ansible.builtin.script:
    cmd: compile {{ kernel_build_suffix | quote }} {{ 'bindeb-pkg' if kernel_build_deb else 'bzImage' }}
    chdir: "{{ kernel_build_work.path }}/linux"
    creates: "{{ kernel_build_work.path }}/vmlinuz"
  environment:
    CCACHE_DIR: "{{ kernel_build_home.path }}/ccache"

- name: Fetch what was built
  ansible.builtin.fetch:
    src: "{{ kernel_build_work.path }}/{{ item }}"
    dest: "{{ kernel_build_output }}/"
    flat: true
  loop: "{{ ['config', 'vmlinuz'] + (['linux-image.deb'] if kernel_build_deb else []) }}"

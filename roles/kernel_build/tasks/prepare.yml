---
- name: Copy the source, the patches and the configuration
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ kernel_build_work.path }}/{{ item.dest }}"
    mode: "0644"
  loop: >-
    {{ [{'src': kernel_build_source, 'dest': 'source'}]
       + ([{'src': kernel_build_base_config, 'dest': 'base.config'}] if kernel_build_base_config else []) }}

- name: Write the wanted options
  ansible.builtin.copy:
    content: |
      {% for fragment in kernel_build_fragments %}
      {{ lookup('ansible.builtin.file', fragment) }}
      {% endfor %}
    dest: "{{ kernel_build_work.path }}/wanted.config"
    mode: "0644"

- name: Copy the patches
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ kernel_build_work.path }}/patches/{{ '%04d' % kernel_build_index }}/"
    mode: "0644"
  loop: "{{ kernel_build_patches }}"
  loop_control:
    index_var: kernel_build_index

- name: Unpack and patch the source
  ansible.builtin.script:
    cmd: unpack
    chdir: "{{ kernel_build_work.path }}"
    creates: "{{ kernel_build_work.path }}/linux"

- name: Leave out the modules that are not needed
  when: kernel_build_modules | length > 0
  block:
    - name: List those that are
      ansible.builtin.copy:
        content: "{{ kernel_build_modules | join('\n') }}\n"
        dest: "{{ kernel_build_work.path }}/modules"
        mode: "0644"
    - name: Trim the base configuration
      ansible.builtin.script:
        cmd: trim
        chdir: "{{ kernel_build_work.path }}/linux"
        creates: "{{ kernel_build_work.path }}/trim.log"

- name: Configure the kernel
  ansible.builtin.script:
    cmd: configure
    chdir: "{{ kernel_build_work.path }}/linux"
    creates: "{{ kernel_build_work.path }}/linux/.config"

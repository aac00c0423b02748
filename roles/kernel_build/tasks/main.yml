---
- name: Install the build tools
  ansible.builtin.include_role:
    name: tools
    apply:
      become: "{{ ansible_user | default('') != 'root' }}"
  vars:
    tools_packages: "{{ kernel_build_packages + kernel_build_target.packages }}"
    tools_extra_packages: "{{ kernel_build_deb_packages if kernel_build_deb else [] }}"
  when: kernel_build_installs_tools

- name: Make the build folder
  ansible.builtin.file:
    path: "{{ kernel_build_folder }}"
    state: directory
    mode: "0755"
  register: kernel_build_home

- name: Make a folder for this build
  ansible.builtin.tempfile:
    path: "{{ kernel_build_home.path }}"
    prefix: tree-
    state: directory
  register: kernel_build_work

- name: Build
  environment:
    ARCH: "{{ kernel_build_target.arch }}"
    CROSS_COMPILE: "{{ kernel_build_target.compiler_prefix }}"
  block:
    - name: Prepare the tree
      ansible.builtin.import_tasks: prepare.yml
    - name: Compile and collect
      ansible.builtin.import_tasks: compile.yml
  always:
    - name: Remove the tree
      ansible.builtin.file:
        path: "{{ kernel_build_work.path }}"
        state: absent

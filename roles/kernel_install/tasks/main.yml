---
# The package's name holds the hash of the kernel's content.
- name: Read the package's name
  ansible.builtin.command:
    argv: [dpkg-deb, --field, "{{ kernel_install_package }}", Package]
  delegate_to: localhost
  become: false
  register: kernel_install_name
  changed_when: false

- name: See whether it is installed
  ansible.builtin.command:
    argv: [dpkg-query, --show, "--showformat=${db:Status-Status}", "{{ kernel_install_name.stdout }}"]
  register: kernel_install_status
  changed_when: false
  failed_when: false

- name: Install it
  when: kernel_install_status.stdout != 'installed'
  vars:
    kernel_install_copy: /var/cache/{{ kernel_install_name.stdout }}.deb
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ kernel_install_package }}"
        dest: "{{ kernel_install_copy }}"
        mode: "0644"
    # It has no dependencies, and the apt module would need python3-apt.
    - name: Unpack the kernel and run its hooks
      ansible.builtin.command:
        argv: [dpkg, --install, "{{ kernel_install_copy }}"]
      changed_when: true
  always:
    - name: Remove the copy
      ansible.builtin.file:
        path: "{{ kernel_install_copy }}"
        state: absent

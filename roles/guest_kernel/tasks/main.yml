---
- name: Make an initramfs and a disk of modules
  ansible.builtin.command:
    argv: [sh, "{{ role_path }}/files/prepare", "{{ guest_kernel_image }}/initrd.img"]
    chdir: "{{ guest_kernel_folder }}"
    creates: "{{ guest_kernel_folder }}/modules.img"

---
# On the controller: the linux-image.deb that kernel_build made.
# The role reboots nothing, but the package's hooks rewrite GRUB's menu, where the highest version is the default.
kernel_install_package: "{{ undef(hint='Set kernel_install_package') }}"

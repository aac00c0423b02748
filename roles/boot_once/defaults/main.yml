---
boot_once_release: "{{ undef(hint='Set boot_once_release') }}"
boot_once_parameters: "{{ undef(hint='Set boot_once_parameters') }}"
boot_once_patience_seconds: 600
boot_once_xen_parameters: []

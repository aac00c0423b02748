---
# It touches no host. Each value is JSON behind a word, which Ansible leaves as text.
- name: Expand an inventory's templates and vault strings
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Read each variable as its host sees it
      ansible.builtin.set_fact:
        resolved: "json:{{ hostvars[item.host][item.name] | to_json(vault_to_text=true) }}"
      loop: "{{ resolve_variables }}"
      ignore_errors: true  # noqa: ignore-errors

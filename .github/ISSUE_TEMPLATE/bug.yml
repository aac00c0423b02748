---
name: Something fails on my hosts
description: A campaign stops, a run fails, or a number looks wrong.
body:
  - type: textarea
    attributes:
      label: What happened, and what did you expect?
      description: Give the command and its last lines. They can name your hosts, so read them first.
    validations:
      required: true
  - type: textarea
    attributes:
      label: The rehearsal's file
      description: >-
        Add `--rehearse` to your `iommulab run` command, and drop the `rehearsal.zip` that it names here. The file has
        the runs, the logs and the versions, without your secrets or your hosts' names. If the command stops before
        it writes one, give the output of `iommulab doctor` and `iommulab --version`.
    validations:
      required: true

---
tuning_choices: {}
tuning_required: []

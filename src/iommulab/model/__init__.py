"""The things that the stages hand to each other: variants, kernels, variables and readings."""

# The estimation rates and Theorem 2's extrapolation at a million points, and overfitting in all ten
# families of spaces that the solvers support, with its sweeps and map. docs/cluster.md gives the cost.
run: large
studies: [rates, overfitting, open_questions]

rates:
  sizes: [1000, 2000, 4000, 8000, 16000, 32000, 100000, 320000, 1000000]

overfitting:
  sweep_replicates: 10
  spaces:
    - [1, 1.25, 1]
    - [1, 2.5, 2]
    - [2, 1.25, 2]
    - [1, 4, 3]
    - [2, 1.75, 3]
    - [3, 1.4, 3]
    - [1, 5, 4]
    - [2, 2.5, 4]
    - [3, 1.6, 4]
    - [4, 1.4, 4]
  map_ratios: [1.05, 1.15, 1.25, 1.45, 1.7, 1.95]
  map_size: 100
  map_replicates: 4

open_questions:
  extrapolation_size: 1000000

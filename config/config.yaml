# Every setting, at its default. README.md beside this file says what each one means.
run: default
seed: 0
studies: [figure1, rates, spectrum, power, manifold, assumptions, overfitting, open_questions]

# Files that your own signal, test, loss or steps read.
inputs: []

# Tables of your own, for example:
#   hillside: {path: examples/hillside.csv, target: moisture, features: [east, north]}
datasets: {}

figure1:
  dimensions: [2, 3, 4, 5]
  sizes: [1000, 1292, 1668, 2154, 2783, 3594, 4642, 5995, 7743, 10000]
  replicates: 5
  neighbours: [2, 4, 6, 8]
  rho_count: 25
  degree_constant: 2
  kernel: boxcar
  sigma: 1
  signal: null

rates:
  dimensions: [1, 2, 3, 4, 5]
  sizes: [1000, 2000, 4000, 8000, 16000, 32000]
  replicates: 4
  M: 2
  degree_constant: 2
  kernel: boxcar
  noise_draws: 200
  side_limit: 32000

spectrum:
  whole_size: 3000
  degree_constant: 4
  limit_size: 16000
  eigenvalue_count: 20
  kernel: boxcar

power:
  dimensions: [1, 2, 3, 4, 5]
  sizes: [1000, 2000, 4000, 8000, 16000, 32000]
  replicates: 4
  M: 2
  degree_constant: 2
  kernel: boxcar
  curves: [[1, 250], [2, 250], [3, 250], [1, 1000], [2, 1000], [3, 1000]]
  curve_trials: 200
  level_size: 250
  level_trials: 2000
  resamples: 59
  competitors: []

manifold:
  dimensions: [1, 2, 3, 4]
  sizes: [1000, 2000, 4000, 8000, 16000, 32000]
  replicates: 4
  M: 2
  degree_constant: 2
  kernel: boxcar
  surface_sizes: [1000, 2000, 4000, 8000]
  surface_replicates: 3
  picture_size: 6000
  digit_sizes: [500, 1000, 2000, 4000]
  digit_replicates: 2

assumptions:
  sizes: [1000, 2000, 4000, 8000, 16000]
  replicates: 4
  sweep_size: 16000

overfitting:
  line_sizes: [100, 400, 1600, 6400, 25600]
  plane_sizes: [100, 200, 400, 800]
  space_sizes: [500, 1000, 2000, 4000]
  disc_sizes: [100, 200, 400, 800]
  proof_sizes: [128, 512, 2048, 8192]
  edge_sizes: [100, 400, 1600, 6400]
  replicates: 20
  certified: 3
  probes: 10000
  proof_replicates: 40
  sweep_size: 200
  sweep_replicates: null
  line_exponents: [1.1, 1.25, 1.4, 2, 3, 4]
  plane_exponents: [2.1, 2.25, 2.5, 2.75, 3]
  noise_levels: [0.5, 1, 2, 4]
  losses: [absolute, huber, pinball, quartic]
  spaces: [[1, 1.25, 1], [2, 1.25, 2], [1, 4, 3], [2, 2, 3]]
  noise_sizes: [60, 180, 540]
  noise_replicates: 3
  map_ratios: [1.05, 1.25, 1.45, 1.8]
  map_size: 60
  map_replicates: null

open_questions:
  dimensions: [2, 3]
  sizes: [1000, 5000, 20000, 100000]
  replicates: 3
  M: 2
  degree_constant: 2
  kernel: boxcar
  density_size: 4000
  density_replicates: 24
  variance_dimensions: [4, 5, 6, 8]
  variance_size: 32000
  extrapolation_size: null
  boundary_size: 64000
  plateau_dimensions: [1, 3, 9, 17, 33, 65]
  plateau_sizes: [125, 500, 2000]

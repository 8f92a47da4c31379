# The whole chain at toy sizes, so most claims are inconclusive.
run: smoke

datasets:
  hillside: {path: examples/hillside.csv, target: moisture, features: [east, north]}

figure1: {dimensions: [2, 3], sizes: [200, 400], replicates: 2, neighbours: [2, 6], rho_count: 7}
rates: {dimensions: [1, 2], sizes: [200, 400], replicates: 2, noise_draws: 10}
spectrum: {whole_size: 300, limit_size: 600, eigenvalue_count: 6}
power:
  dimensions: [2]
  sizes: [200, 400]
  replicates: 2
  curves: [[2, 100]]
  curve_trials: 10
  level_size: 100
  level_trials: 40
  resamples: 19
manifold:
  dimensions: [2]
  sizes: [200, 400]
  replicates: 2
  surface_sizes: [200, 400]
  surface_replicates: 2
  picture_size: 1000
  digit_sizes: [100, 200]
assumptions: {sizes: [200, 400], replicates: 2, sweep_size: 400}
overfitting:
  line_sizes: [50, 100]
  plane_sizes: [20, 40]
  space_sizes: [500, 1000]
  disc_sizes: [20, 40]
  proof_sizes: [64, 128]
  edge_sizes: [50, 100]
  replicates: 2
  certified: 1
  probes: 1000
  proof_replicates: 2
  sweep_size: 20
  sweep_replicates: 2
  line_exponents: [1.25, 2]
  plane_exponents: [2.25, 2.5]
  noise_levels: [1, 2]
  spaces: [[1, 1.25, 1], [2, 2, 3]]
  noise_sizes: [40, 80]
  noise_replicates: 2
  map_ratios: [1.25, 1.7]
  map_size: 40
  map_replicates: 2
open_questions:
  dimensions: [2]
  sizes: [200, 400]
  replicates: 2
  density_size: 200
  density_replicates: 2
  variance_dimensions: []
  variance_size: 500
  boundary_size: 500
  plateau_dimensions: [3, 9]
  plateau_sizes: [50, 100]

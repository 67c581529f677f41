# snakemake [all] --config grid=smoke|quick|paper [uncut=true]
grid: quick
uncut: false   # true ignores the grid's `cuts`; the paper grid then needs a cluster

# A cell is one (dataset, method, N, D_f). `sizes` are the N of every method that has no entry
# in `method_sizes`; a size above the dataset's own means all of its items. A cut lowers the
# `runs` of the cells that it matches, from its `n` and `frequencies` upwards.
grids:
  smoke:
    runs: 1
    cubes_test_items: 1000
    datasets:
      cubes: &smoke
        sizes: [200, 400]
        method_sizes: {Rodrigues: [100]}
        methods: [RFF, VFF, VGPCR, Rodrigues]
        frequencies: {RFF: [10, 50], VFF: [5, 10]}
      sphere: {<<: *smoke, methods: [RFF, VFF, GP-MV, Raykar, Yan], sizes: [300]}
      sphere-by-sequence: {<<: *smoke, methods: [RFF], sizes: [300]}
      music: {<<: *smoke, methods: [RFF, VFF, Raykar], sizes: [200]}
      polarity: {<<: *smoke, methods: [RFF, VFF], sizes: [300]}
    cuts: []
    notebooks:  # beyond these, every notebook's own small defaults
      data-polarity: {n_components: 50}
      ircm-run: {polarity_items: 500}
      leaderboard-run: {methods: [CrowdGP, RFF, IRCM, MV, Dawid-Skene]}
    vote_sets: [bluebird, dog]

  quick:
    runs: 2
    cubes_test_items: 20000
    datasets:
      cubes: &quick
        sizes: [1000, 5000, 15000, 100000]
        method_sizes: {VGPCR: [500, 1000, 2000], GP-MV: [500, 1000, 2000], Rodrigues: [100, 500]}
        methods: &every_method [RFF, VFF, VGPCR, GP-MV, Rodrigues, Raykar, Yan]
        frequencies: {RFF: [10, 50, 100, 200], VFF: [5, 30, 110]}
      sphere: {<<: *quick, sizes: [1000, 5000, 28000], frequencies: {RFF: [10, 50, 200], VFF: [5, 50]}}
      sphere-by-sequence: {sizes: [28000], methods: [RFF, VFF, Raykar], frequencies: {RFF: [200], VFF: [50]}}
      music: {sizes: [700], methods: *every_method, frequencies: {RFF: [10, 40, 100, 300], VFF: [10, 40, 100]}}
      polarity: {sizes: [4999], methods: [RFF, VFF], frequencies: {RFF: [100, 500], VFF: [50, 250]}}
    cuts: []
    notebooks:
      ircm-run: {n_tasks: 3, subset_sizes: [5], trials: 2, shares_filled: [0, 0.5, 1]}
      ircm-bias: {biases: [0, 0.15, 0.3, 0.45], trials: 3}
      vff-prior: {sizes: [5000], widths: [10, 30, 70, 150], priors: [0.1]}
      active-learning: {datasets: [music, polarity], batches: 10}
      crowdgp-checks: {trials: 10}
      leaderboard-run: {max_items: 5000, max_test_items: 5000, resamples: 100, methods: []}
      benchmark: {n: 100000, sizes: [10000], disk_items: 200000, cli_votes: 100000, consensus_items: 100000}
    vote_sets: &vote_sets [bluebird, dog, web, rte, trec, cf, zencrowd, product, adult]

  paper:
    runs: 5
    cubes_test_items: 200000
    datasets:
      cubes: &paper
        sizes: [1000, 5000, 10000, 15000, 50000, 100000]
        method_sizes:
          # 2,500 is not in the paper. It gives a third point for the exponent of training time.
          VGPCR: [1000, 2500, 5000, 10000, 15000]
          GP-MV: [1000, 2500, 5000, 10000, 15000]
          Rodrigues: [100, 500, 1000, 2500]
        methods: *every_method
        frequencies:
          RFF: [10, 50, 100, 200, 300, 400, 500, 600, 700]
          VFF: [1, 5, 10, 30, 50, 70, 90, 110, 130, 150]
      sphere: {<<: *paper, sizes: [1000, 5000, 10000, 15000, 20000, 28000]}
      sphere-by-sequence: {sizes: [28000], methods: [RFF, VFF, Raykar, Yan], frequencies: {RFF: [200], VFF: [50]}}
      music:
        sizes: [700]
        methods: *every_method
        frequencies:
          RFF: &fine [1, 5, 10, 20, 40, 60, 80, 100, 120, 140, 160, 180, 200, 220, 240, 260, 280,
                      300, 320, 340, 360, 380, 400, 420, 440, 460, 480, 500]
          VFF: *fine
      polarity:
        sizes: [4999]
        methods: [RFF, VFF]
        frequencies: {RFF: [100, 250, 500, 1000, 2000, 3500], VFF: [10, 50, 100, 250, 500, 1000]}
    cuts:  # to keep the whole grid near two hours on two cores
      - {methods: [VGPCR, GP-MV], n: 5000, runs: 2}
      - {methods: [VGPCR, GP-MV], n: 10000, runs: 0}
      - {methods: [Rodrigues], n: 2500, runs: 2}
      - {dataset: music, methods: [RFF, VFF], frequencies: 60, runs: 1}
      - {dataset: music, methods: [VGPCR, GP-MV, Rodrigues, Raykar, Yan], runs: 1}  # nothing is random
      - {dataset: polarity, methods: [RFF, VFF], frequencies: 500, runs: 1}
      - {dataset: polarity, methods: [RFF], frequencies: 3500, runs: 0}
    notebooks:
      ircm-run: {n_tasks: 3, subset_sizes: [3, 4, 5], trials: 2, shares_filled: [0, 0.5, 1], polarity_items: 1000}
      ircm-bias: {biases: [0, 0.1, 0.2, 0.3, 0.4, 0.5], trials: 10}
      vff-prior: {sizes: [5000, 15000], widths: [10, 30, 50, 90, 150], priors: [0.1, 0.3], runs: 2}
      active-learning: {datasets: [music, polarity], batches: 20, trials: 3}
      crowdgp-checks: {trials: 40}
      leaderboard-run: {max_items: 30000, max_test_items: 20000, resamples: 200, methods: []}
      leaderboard-cubes: {max_items: 15000}
      benchmark:
        {n: 100000, seeds: 5, sizes: [10000, 1000000], disk_items: 10000000, cli_votes: 1000000,
         consensus_items: 100000}
    vote_sets: *vote_sets

# snakemake [all] --config grid=smoke|quick|paper [uncut=true]. docs/workflow.md explains each key.
grid: quick
uncut: false   # true ignores the grid's `cuts`; the paper grid then needs a cluster

methods:
  CrowdGP: {estimator: crowdgp.CrowdGP, features: optional}

  # The Fourier-features paper's, with its settings.
  RFF:
    estimator: crowdgp.RFFGPCR
    arguments: &paper {sensitivity_prior: [1, 1], specificity_prior: [1, 1], standardise: false}
  RFF, cold start:  # under 32,000 items it is the same as RFF
    estimator: support.cold_start.ColdRFF
    arguments: *paper
    runs_in: [grid]
    without: &all-but-cubes [sphere, sphere-by-sequence, music, polarity, cubes-drawn]
  VFF:
    estimator: crowdgp.VFFGPCR
    arguments: &paper-vff {<<: *paper, frequency_prior: null, n_draws: 1, pursuit: false}
  VFF, warm start:  # ours; under 32,000 items it is the same as VFF
    estimator: crowdgp.VFFGPCR
    arguments: {<<: *paper-vff, pursuit: true}
    runs_in: [grid]
    without: *all-but-cubes
  SVGPCR: {estimator: crowdgp.SVGPCR, arguments: *paper, runs_in: [grid]}  # ours; 2 D_f points
  VGPCR: {estimator: crowdgp.baselines.VGPCR, arguments: *paper, runs_in: [grid]}
  GP-MV: {estimator: crowdgp.baselines.GPMV, arguments: {standardise: false}, runs_in: [grid]}
  Rodrigues:
    {estimator: crowdgp.baselines.Rodrigues, arguments: {standardise: false}, runs_in: [grid]}
  Raykar: {estimator: crowdgp.baselines.Raykar, runs_in: [grid]}
  Yan: {estimator: crowdgp.baselines.Yan, runs_in: [grid]}

  IRCM: {estimator: crowdgp.IRCM, runs_in: [leaderboard]}
  CrowdClassifier + boosting:
    estimator: crowdgp.CrowdClassifier
    arguments:
      estimator: &boosting
        estimator: sklearn.ensemble.HistGradientBoostingClassifier
        arguments: {early_stopping: true}
    runs_in: [leaderboard]
    without: &wide [polarity]  # boosting takes minutes on 1,200 features
  vote shares: {estimator: support.peers.VoteShares, arguments: {smoothing: 0.1}, features: ignored}
  Dawid-Skene: {estimator: crowdgp.baselines.DawidSkene, features: ignored}
  MACE: {estimator: crowdgp.baselines.MACE, features: ignored}
  EBCC: {estimator: crowdgp.baselines.EBCC, features: ignored}

  # Other tools, where they are installed.
  crowd-kit Dawid-Skene:
    <<: &crowd-kit {estimator: support.peers.CrowdKit, needs: crowd-kit, runs_in: [leaderboard]}
    arguments: {aggregator: DawidSkene}
    features: ignored
  crowd-kit one-coin: {<<: *crowd-kit, arguments: {aggregator: OneCoinDawidSkene}, features: ignored}
  crowd-kit Dawid-Skene + logistic:
    <<: *crowd-kit
    arguments:
      aggregator: DawidSkene
      classifier: &logistic
        estimator: sklearn.linear_model.LogisticRegressionCV
        arguments: {Cs: [0.01, 0.1, 1, 10], cv: 3, scoring: neg_log_loss, max_iter: 200}
  crowd-kit Dawid-Skene + boosting:
    {<<: *crowd-kit, arguments: {aggregator: DawidSkene, classifier: *boosting}, without: *wide}
  CROWDLAB + logistic:
    <<: &crowdlab {estimator: support.peers.Crowdlab, needs: cleanlab, runs_in: [leaderboard]}
    arguments: {classifier: *logistic}
  CROWDLAB + boosting: {<<: *crowdlab, arguments: {classifier: *boosting}, without: *wide}
  scikit-activeml Raykar:
    {estimator: support.peers.ActivemlRaykar, needs: scikit-activeml, runs_in: [leaderboard]}
  AnnotMix: {estimator: support.peers.AnnotMix, needs: scikit-activeml, runs_in: [leaderboard]}

datasets:
  music: {loader: crowdgp.datasets.load_music, default: false}
  polarity: {loader: crowdgp.datasets.load_polarity, default: false}
  sphere: {loader: crowdgp.datasets.load_sphere, default: false}
  sphere-by-sequence:
    loader: crowdgp.datasets.load_sphere
    arguments: {test_sequences: [9, 10]}
    runs_in: [grid]
    default: false
  cubes: {loader: crowdgp.datasets.load_cubes}
  cubes-drawn:  # the training labels are drawn, as the paper's text says
    loader: crowdgp.datasets.load_cubes
    arguments: {drawn: true}
    runs_in: [grid]
    default: false

experiments:
  tutorial: {keep: true}
  lesson-1-rff: {keep: true}
  lesson-2-vff: {keep: true}
  lesson-3-ircm: {keep: true, smoke: {real: true}, paper: {real: true}}
  lesson-4-crowdgp: {keep: true}
  your-own-data: {parameters: {out: ../results/scratch/your-own-data}}
  labelling-in-batches:

  # The Fourier-features paper
  data-cubes:
    figures:
      gp-figure-06.png: The profile that separates the two classes of cubes.
      gp-figure-07.png: The two classes of cubes, in one and two dimensions.
  data-sphere: {default: false}
  data-music: {default: false}
  data-polarity: {default: false, smoke: {n_components: 50}}
  gp-figures-sphere:
    notebook: gp-figures
    parameters: {dataset: sphere}
    reads: [runs-sphere.csv, cells-sphere.csv]
    writes: [gp-table-a01.md, gp-table-a02.md, gp-table-a03.md, gp-table-a04.md, gp-table-a05.md, gp-table-a06.md,
             gp-table-a01.csv, gp-table-a02.csv, gp-table-a03.csv, gp-table-a04.csv, gp-table-a05.csv, gp-table-a06.csv]
    figures:
      gp-figure-02.png: Test AUC against training time on sphere, measured and published.
      gp-figure-03.png: Test time against N on sphere.
      gp-figure-04.png: Training time against N on sphere, in all and for each iteration.
      gp-figure-05.png: Test AUC against the number of frequencies on sphere.
  gp-figures-cubes:
    notebook: gp-figures
    parameters: {dataset: cubes}
    reads: [runs-cubes.csv, cells-cubes.csv]
    writes: [gp-table-1.md, gp-table-a07.md, gp-table-a08.md, gp-table-a09.md, gp-table-a10.md, gp-table-a11.md, gp-table-a12.md,
             gp-table-1.csv, gp-table-a07.csv, gp-table-a08.csv, gp-table-a09.csv, gp-table-a10.csv, gp-table-a11.csv, gp-table-a12.csv]
    figures:
      gp-figure-08.png: Test AUC against training time on cubes, measured and published.
      gp-figure-09.png: Test time against N on cubes.
      gp-figure-10.png: Training time against N on cubes, in all and for each iteration.
      gp-figure-11.png: Test AUC against the number of frequencies on cubes.
  gp-figures-small:
    reads: [runs-music.csv, cells-music.csv, runs-polarity.csv, cells-polarity.csv]
    figures:
      gp-figure-12.png: Test AUC and training time on Music Genre, one against all.
      gp-figure-13.png: Test AUC on Sentence Polarity.
  gp-many-classes: {smoke: {runs: 1}, quick: {runs: 3}, writes: [gp-many-classes.csv], default: false}
  gp-defaults:
    quick: {sets: &small-sets [music, polarity, breast cancer, wine, digits, 30 classes, 8 classes]}
    paper: {sets: *small-sets, runs: 3}
    writes: [gp-defaults.csv]
    default: false
  vff-prior:
    quick: {sizes: [5000], widths: [10, 30, 70, 150], priors: [0.1]}
    paper: {sizes: [5000, 15000], widths: [10, 30, 50, 90, 150], priors: [0.1, 0.3], runs: 2}
    writes: [vff-prior.csv]
    figures: {vff-prior.png: VFF with a prior on its frequencies.}

  # The IRCM paper. Generated articles stand in where nothing is downloaded.
  ircm-run-generated:
    notebook: ircm-run
    parameters: {source: generated}
    quick: {trials: 3, shares_filled: [0, 0.5, 1]}
    writes: [ircm-runs-generated.csv]
    grids: [quick]
  ircm-run-bbc:
    notebook: ircm-run
    parameters: {source: bbc}
    quick: {trials: 3, n_tasks: 3}
    paper: {trials: 12, n_tasks: 3, subset_sizes: [3, 4, 5], shares_filled: [0, 0.5, 1]}
    writes: [ircm-runs-bbc.csv]
    default: false
  ircm-run-music:
    notebook: ircm-run
    parameters: {source: music}
    quick: {trials: 3}
    paper: {trials: 20, subset_sizes: [3, 4, 5], shares_filled: [0, 0.5, 1]}
    writes: [ircm-runs-music.csv]
    default: false
  ircm-figures-generated:
    notebook: ircm-figures
    parameters: {sources: [generated], suffix: -generated, weak: ""}
    reads: [ircm-runs-generated.csv]
    writes: [ircm-generated.md, ircm-verdicts-generated.csv, ircm-table-4-generated.md,
             ircm-table-5-generated.md, ircm-table-5-generated.csv]
    figures:
      ircm-figure-04-generated.png: Accuracy of each method, on generated articles.
      ircm-figure-05-generated.png: The EM methods as missing labels are filled, on generated articles.
      ircm-figure-06-generated.png: IRCM's accuracy by iteration, on generated articles.
    grids: [quick]
  ircm-figures:
    reads: [ircm-runs-bbc.csv, ircm-runs-music.csv, ircm-bias-bbc.csv]
    writes: [ircm.md, ircm-verdicts.csv, ircm-table-4.md, ircm-table-5.md, ircm-table-5.csv]
    figures:
      ircm-figure-04.png: Accuracy of each method.
      ircm-figure-05.png: The EM methods as missing labels are filled.
      ircm-figure-06.png: IRCM's accuracy by iteration.
  ircm-bias-bbc:
    notebook: ircm-bias
    parameters: {source: bbc}
    quick: {biases: [0, 0.15, 0.3, 0.45], trials: 3}
    paper: {biases: [0, 0.1, 0.2, 0.3, 0.4, 0.5], trials: 15}
    writes: [ircm-bias-bbc.csv]
    figures: {ircm-bias-bbc.png: IRCM and voting as simulated labelers grow biased.}
    default: false
  ircm-default:
    parameters: {real: true}
    paper: {crowds: 20, seeds: 3}
    writes: [ircm-default.csv, ircm-real.csv, ircm-probabilities.csv]
    default: false
    keep: true

  # CrowdGP, and the tool
  leaderboard:
    reads: [leaderboard.csv, audit-curve.csv]
    writes: [leaderboard.md, leaderboard-means.csv]
    figures:
      leaderboard-accuracy.png: Each method's lead over the vote, on each vote set.
      leaderboard-reliability.png: How often labels are right, by their confidence.
      leaderboard-audit.png: Accuracy against the number of audit answers.
  audit-curve:
    smoke: {sizes: [0, 10, 100], draws: 1}
    paper: {sets: [], draws: 4}
    writes: [audit-curve.csv]
    default: false
  review-to-a-target: {default: false, keep: true}
  review-curves:
    smoke: {ends: [0.05, 0.2], n_components: 10}
    paper: {sets: [], n_components: 1200}
    writes: [review-curves.csv, review-halving.csv]
    figures: {review-curves.png: "The errors that are left against the answers that an expert has given."}
    default: false
  review-proof:
    paper: {sets: [], runs: 10, n_simulated: 100000}
    writes: [review-proof.csv]
    default: false
  crowdgp-terms:
    paper: {sets: [], seeds: 3}
    writes: [crowdgp-terms.csv]
    default: false
  crowdgp-constants:
    paper: {sets: [], draws: 2}
    writes: [crowdgp-held-out.csv, crowdgp-held-out-sets.csv, crowdgp-constants.csv]
    default: false
  crowdgp-checks: {quick: {trials: 10}, paper: {trials: 40}, writes: [crowdgp-checks.csv]}
  active-learning:
    quick: {datasets: [music, polarity], batches: 10}
    paper: {datasets: [music, polarity, cf, dog, leaves16, rte], batches: 20, trials: 3}
    writes: [active-learning.csv, active-learning-savings.csv, active-learning-gains.csv]
    figures: {active-learning.png: "Accuracy against labels bought, in a replay of real votes."}
    default: false
  llm-judges:
    writes: [llm-judges.csv, llm-judges-differences.csv]
    figures:
      llm-judges-differences.png: The pairs of summarisers that are told apart, with an audit and without.
      llm-judges.png: "Each summariser's mean coherence on SummEval: by six language models, with an audit, and by the experts."
    default: false
  questions:
    paper: {public: true}
    writes: [questions.csv]
    figures: {questions.png: "Simulated workers' accuracy on each tag and on all, and who is flagged."}
    default: false
  scores:
    smoke: {runs: 2}
    paper: {public: true, runs: 200}
    writes: [scores.csv, scores-panels.csv]
    figures: {scores.png: "Scores with their intervals, and simulated raters' bias and noise."}
    default: false
  comparisons:
    paper: {public: true}
    writes: [comparisons.csv]
    figures: {comparisons.png: "Ranks with their intervals, and simulated judges' reliability and side bias."}
    default: false
  designs-scores:
    <<: &designs {notebook: designs, smoke: {runs: 1}, paper: {runs: 400}, default: false}
    parameters: {module: support.designs.scores}
    writes: [designs-scores.csv]
  designs-comparisons:
    <<: *designs
    parameters: {module: support.designs.comparisons}
    writes: [designs-comparisons.csv]
  designs-groups:
    <<: *designs
    parameters: {module: support.designs.groups}
    writes: [designs-groups.csv]
  designs-agreement:
    <<: *designs
    parameters: {module: support.designs.agreement}
    writes: [designs-agreement.csv]
  share-intervals:
    smoke: {draws: 2}
    paper: {sets: [], draws: 100}
    writes: [share-intervals.csv]
    default: false
  benchmark:
    quick: {n: 20000, sizes: [2000], n_votes: 100000, crowd: [2000, 50, 400], dask_items: 100000,
            disk_items: 200000}
    paper:
      {n: 100000, seeds: 3, sizes: [10000, 1000000], n_votes: 1000000, crowd: [6000, 200, 1200],
       dask_items: 2000000, disk_items: 5000000, embed: true, keep_going: true}
    writes: [benchmark-runs.csv, benchmark-figures.csv]
    default: false
    timed_cores: 2
    mem_mb: 8000
  timings:
    smoke: {small: 1400, large: 2000, kinds: [classes, features]}
    quick: {small: 2000, large: 50000, kinds: []}
    paper: {small: 2000, large: 500000, kinds: []}
    writes: [timings.csv]
    default: false
    timed_cores: 2
  benchmark-report:
    reads: [benchmark-runs.csv, benchmark-figures.csv]
    writes: [benchmark.md]
    figures: {benchmark.png: "Test AUC against seconds on cubes and on text, and time and memory against N."}

# A cell is one (dataset, method, N, D_f). `plan` is every dataset's, and `plans` replaces keys of
# it. A cut lowers the `runs` of the cells that it matches, from its `n` and `frequencies` upwards.
grids:
  smoke:
    runs: 1
    plan:
      sizes: [300]
      frequencies: {RFF: [10, 50]}
      without: [CrowdGP, VFF, "VFF, warm start", SVGPCR, VGPCR, GP-MV, Rodrigues, Raykar, Yan]
    plans:
      cubes-drawn: {arguments: {n_train: 2000, n_test: 1000}, sizes: [400]}
      cubes:
        arguments: {n_train: 2000, n_test: 1000}
        sizes: [200, 400]
        method_sizes: {Rodrigues: [100]}
        frequencies: {RFF: [10, 50], VFF: [5, 10], "VFF, warm start": [5], SVGPCR: [10]}
        without: ["RFF, cold start"]
      polarity: {arguments: {n_components: 50}}
    leaderboard:
      vote_sets: [bluebird, cf, wax]
      max_items: 500
      max_test_items: 1000
      resamples: 10
      without: [VFF, polarity, sphere]

  quick:
    runs: 3
    plan:
      sizes: [1000, 5000, 15000]
      method_sizes: &quick-sizes {VGPCR: [500, 1000], GP-MV: [500, 1000], Rodrigues: [100, 500]}
      frequencies: {RFF: [10, 50, 200], VFF: [5, 50], SVGPCR: [10, 100]}
      without: ["VFF, warm start"]
    plans:
      cubes:
        arguments: {n_test: 20000}
        sizes: [1000, 5000, 15000, 50000]
        method_sizes: {<<: *quick-sizes, VFF: [1000, 5000, 15000], "VFF, warm start": [50000]}
        frequencies:
          {RFF: [10, 50, 100, 200], VFF: [5, 30, 110], "VFF, warm start": [5, 30, 110], SVGPCR: [100]}
        without: ["RFF, cold start"]
      cubes-drawn:
        arguments: {n_test: 20000}
        without: &not-fourier [CrowdGP, SVGPCR, VGPCR, GP-MV, Rodrigues, Raykar, Yan]
      sphere: {sizes: [1000, 5000, 28000]}
      sphere-by-sequence: &by-sequence
        sizes: [28000]
        frequencies: {RFF: [200], VFF: [50]}
        without: [SVGPCR, VGPCR, GP-MV, Rodrigues]
      music:
        sizes: [700]
        method_sizes: {}
        frequencies: {RFF: [10, 40, 100, 300], VFF: [10, 40, 100], SVGPCR: [10, 40, 100]}
      polarity:
        sizes: [4999]
        frequencies: {RFF: [100, 500], VFF: [50, 250], SVGPCR: [100]}
        without: [VGPCR, GP-MV, Rodrigues, Raykar, Yan]
    leaderboard:
      vote_sets: &vote-sets
        [adult, bluebird, cf, cf_amt, dog, face, product, rte, sentiment, sp_amt, trec, web, zencrowd,
         zencrowd_in, zencrowd_us, duchenne, duck, income94, leaves6, leaves16, cebab_aspects, framing,
         lgbteen, wax, 10k_prompts, cebab_stars, summeval_coherence, summeval_consistency]
      max_items: 5000
      max_test_items: 5000
      resamples: 100

  paper:
    runs: 5
    job_for_each_size: true
    plan:
      sizes: [1000, 5000, 10000, 15000, 50000, 100000]
      method_sizes:
        # 2,500 is not in the paper. It gives a third point for the exponent of training time.
        VGPCR: [1000, 2500, 5000, 10000, 15000]
        GP-MV: [1000, 2500, 5000, 10000, 15000]
        Rodrigues: [100, 500, 1000, 2500]
        VFF, warm start: [50000, 100000]
      frequencies:
        RFF: [10, 50, 100, 200, 300, 400, 500, 600, 700]
        VFF: &learnt [1, 5, 10, 30, 50, 70, 90, 110, 130, 150]
        VFF, warm start: *learnt
        RFF, cold start: [50, 100, 200]
        SVGPCR: [10, 50, 100, 200]
    plans:
      cubes-drawn:
        frequencies: {RFF: [50, 100, 200], VFF: [10, 30, 50, 70]}
        without: *not-fourier
      sphere: {sizes: [1000, 5000, 10000, 15000, 20000, 28000]}
      sphere-by-sequence: *by-sequence
      music:
        sizes: [700]
        method_sizes: {}
        frequencies:
          RFF: &fine [1, 5, 10, 20, 40, 60, 80, 100, 120, 140, 160, 180, 200, 220, 240, 260, 280,
                      300, 320, 340, 360, 380, 400, 420, 440, 460, 480, 500]
          VFF: *fine
          SVGPCR: [5, 10, 20, 40, 80, 150]
      polarity:
        sizes: [4999]
        method_sizes: {}
        frequencies:
          RFF: [100, 250, 500, 1000, 2000, 3500]
          VFF: [10, 50, 100, 250, 500, 1000]
          SVGPCR: [100, 250]
        without: [Raykar, Yan]
    cuts:  # only cells whose five runs take over five CPU minutes
      - {methods: [VGPCR], n: 10000, runs: 1}
      - {methods: [GP-MV], n: 10000, runs: 0}
      - {dataset: polarity, methods: [RFF], frequencies: 3500, runs: 3}
    leaderboard: {vote_sets: *vote-sets, max_items: 15000, max_test_items: 20000, resamples: 200}

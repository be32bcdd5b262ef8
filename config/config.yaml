# The defaults. A settings file needs only the entries that it changes.

# A file or folder, or a list of them. Without one, the pipeline runs the demo.
input: null
# A sample sheet or SDRF file.
samples: null
# Columns of the data or of the sample sheet. `donor: none` declares the rows independent.
label: null
donor: null
batch: null
# For the panel: the cells' types, the columns to adjust for and compare with, and the case class.
cell_type: null
covariates: []
positive: null
# Rows to use and to leave out, as `column: [value, ...]`.
subset: {}
exclude: {}
# Columns that must not be features, and columns that must.
drop: []
keep: []
# Stages to leave out: supervised, rfphate, tsne, evidence, scoreboard, patterns, panel.
skip: []
seed: 0
# auto, cpu, cuda or cuda:N.
device: auto
# The SHA-256 of inputs, by file name. A run records them, and refuses an input that differs.
checksums: {}
# For many runs from one file, add `datasets` or `grid`, as in examples/evnet_grid.yaml.

# What jobs ask of a cluster. Training asks for a GPU if the device is cuda.
resources:
  # Slurm's names. null takes the cluster's default.
  account: null
  partition: null
  gpu_partition: null
  gpu_model: null
  # Multiples of the memory and the time that each job works out from the size of its input.
  memory_factor: 1
  time_factor: 1

read:
  # X, raw or a layer's name. auto takes X, unless X is scaled and counts or raw are there.
  matrix: auto
  # The modality, genome, feature type, worksheet or quantity, in a file that has several.
  part: null
  # Whether a plain table has its samples in rows or in columns.
  samples_in: auto
  # counts, log_counts, intensities, log_intensities, cytometry, scaled or table.
  kind: auto

table:
  # `column: category` for numbers that are codes; `column: [low, ..., high]` for an order.
  types: {}

quality:
  # How many deviations from its sample's median make a cell an outlier. 0 drops only empty rows.
  n_mads: 3

design:
  n_folds: 5
  # The run stops if quality control drops more than this share of a sample or class.
  max_dropped: 0.2
  # Whether to score platelet and red-cell contamination: auto, always or never.
  plasma: auto

prepare:
  # Variable genes to keep from counts.
  n_variable: 2000
  n_pcs: 50
  # The divisor in cytometry's arcsinh. auto takes 150 for digital flow cytometers, and else 5.
  cofactor: auto
  # `column: weight`, in a table. Other columns count 1.
  weights: {}

evnet:
  n_components: 2
  # How many features the lasso gate leaves open. null has no gate.
  n_features: null
  # default or thorough.
  effort: default
  # fast, or paper for the paper's own network, loss and epochs.
  architecture: fast
  n_neighbors: 5
  # auto sets the training steps from the number of rows and the effort.
  steps: auto
  # The final width of the map's kernel. auto sets it as it does the steps.
  nu: auto

rfphate:
  n_components: 2
  # How new rows are placed: auto, linear, prn, prn-pro, grae, prox-in or prox-reg.
  extension: auto
  # Trees, landmarks and diffusion steps. auto sets each from the data.
  n_estimators: auto
  n_landmarks: auto
  t: auto
  # How firmly an autoencoder is held to the map, and the share of each class that prn-pro reads.
  lam: 10
  prototypes: 0.2
  # How many labelled rows to train on. The others are placed. null trains on all.
  max_rows: 20000

tsne:
  # auto maps mixed tables, and other inputs of up to 5,000 rows. always maps any.
  run: auto
  n_components: 2
  perplexity: 30
  # The iterations that the larger perplexities share, and all iterations. 0 steps is plain t-SNE.
  step_iter: 250
  max_iter: auto
  # gd or l-bfgs, and spca or random.
  optimizer: gd
  init: spca
  # How much harder neighbours attract in the final run.
  exaggeration: 1.1

patterns:
  # Bins of equal size for a column of numbers.
  n_bins: 3
  # A pattern is dropped if a longer one keeps this share of its rows.
  delta: 0.8
  # The most values in a pattern.
  max_items: 6
  # How many leading features to mine, without the label and again with it.
  max_features: 200

panel:
  # auto takes the smallest size, up to 50, that predicts about as well as the best.
  size: auto
  # Features that must be in the panel, and features that must not.
  include: []
  exclude: []
  # auto takes 999 for a cohort, and 199 for many rows.
  permutations: auto
  # How many jobs share the folds and permutations. The results are the same for any number.
  jobs: 1

regions:
  # auto chooses from 2 to 16 by silhouette.
  k: auto

explain:
  # Features a group or row in the tables.
  n_top: 50
  # Columns whose groups to explain, besides the regions and the label.
  groups: []
  # Ways to trace, besides those between adjacent regions, as {column: ..., source: ..., target: ...}.
  # Without a column, the source and the target are regions.
  transitions: []
  # Names of rows whose places to split among their features.
  rows: []

# What each setting may be. A description completes the sentence "it must be ...".
# The defaults, and what the settings do, are in config/config.yaml.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  input:
    type: array
    minItems: 1
    items: {type: string, description: a path}
    description: a path or a list of paths
  samples: {type: [string, "null"], description: a path}
  label: &column {type: [string, "null"], minLength: 1, description: a column's name}
  donor: *column
  batch: *column
  cell_type: *column
  positive: {type: [string, "null"], minLength: 1, description: a class of the label}
  subset: &conditions
    type: object
    description: "a section of `column: [value, ...]` lines"
    additionalProperties:
      type: array
      minItems: 1
      items: {type: [string, "null"], description: a value of the column}
      description: a list of values
  exclude: *conditions
  drop: &columns
    type: array
    items: {type: string, description: a column's name}
    description: a list of columns
  keep: *columns
  covariates: *columns
  skip:
    type: array
    items: {enum: [supervised, evidence, rfphate, tsne, scoreboard, patterns, panel], description: a stage}
    description: a list of stages
  seed: {type: integer, minimum: 0, maximum: 4294967295, description: a whole number from 0 to 4294967295}
  device: {type: string, pattern: '^(auto|cpu|cuda(:\d+)?)$', description: "auto, cpu, cuda or cuda:N"}
  checksums:
    type: object
    description: "a section of `file name: [SHA-256, ...]` lines"
    additionalProperties:
      type: array
      items: {type: string, pattern: '^[0-9a-f]{64}$', description: a SHA-256 in lower case}
      description: a list of checksums
  resources:
    type: object
    additionalProperties: false
    properties:
      # These reach a shell.
      account: &slurm_name
        type: [string, "null"]
        pattern: '^[A-Za-z0-9_][A-Za-z0-9_.,@+-]*\Z'
        description: a name of letters, digits and _.,@+-
      partition: *slurm_name
      gpu_partition: *slurm_name
      gpu_model: *slurm_name
      memory_factor: &factor {type: number, minimum: 0.01, maximum: 1000, description: a number from 0.01 to 1000}
      time_factor: *factor
  read:
    type: object
    additionalProperties: false
    properties:
      matrix: {type: string, description: "auto, X, raw or a layer's name"}
      part: {type: [string, "null"], description: a name}
      samples_in: {enum: [auto, rows, columns], description: "auto, rows or columns"}
      kind:
        enum: [auto, counts, log_counts, intensities, log_intensities, cytometry, scaled, table]
        description: auto or a kind of values
  table:
    type: object
    additionalProperties: false
    properties:
      types:
        type: object
        additionalProperties:
          type: [string, array]
          pattern: ^category$
          minItems: 2
          uniqueItems: true
          items: {type: string, description: a value of the column}
          description: category, or a list of different levels in order
  quality:
    type: object
    additionalProperties: false
    properties:
      n_mads: {type: number, minimum: 0, description: a number of at least 0}
  design:
    type: object
    additionalProperties: false
    properties:
      n_folds: {type: integer, minimum: 2, maximum: 100, description: a whole number from 2 to 100}
      max_dropped: {type: number, minimum: 0, maximum: 1, description: a share from 0 to 1}
      plasma: {enum: [auto, always, never], description: "auto, always or never"}
  prepare:
    type: object
    additionalProperties: false
    properties:
      n_variable: {type: integer, minimum: 2, description: a whole number of at least 2}
      n_pcs: {type: integer, minimum: 2, maximum: 1000, description: a whole number from 2 to 1000}
      cofactor:
        type: [number, string]
        exclusiveMinimum: 0
        pattern: ^auto$
        description: auto or a number above 0
      weights:
        type: object
        additionalProperties:
          {type: number, minimum: 0, maximum: 1000000, description: a number from 0 to 1000000}
  evnet:
    type: object
    additionalProperties: false
    properties:
      n_components: {type: integer, minimum: 2, maximum: 3, description: 2 or 3}
      n_features: {type: [integer, "null"], minimum: 1, description: null or a whole number of at least 1}
      architecture: {enum: [fast, paper], description: fast or paper}
      nu:
        type: [number, string]
        minimum: 0.0001
        maximum: 10
        pattern: ^auto$
        description: auto or a number from 0.0001 to 10
      effort: {enum: [default, thorough], description: default or thorough}
      n_neighbors: {type: integer, minimum: 1, maximum: 200, description: a whole number from 1 to 200}
      steps:
        type: [integer, string]
        minimum: 20
        maximum: 10000000
        pattern: ^auto$
        description: auto or a whole number from 20 to 10000000
  rfphate:
    type: object
    additionalProperties: false
    properties:
      n_components: {type: integer, minimum: 2, maximum: 3, description: 2 or 3}
      extension:
        enum: [auto, linear, prn, prn-pro, grae, prox-in, prox-reg]
        description: auto or the name of an extension
      n_estimators:
        type: [integer, string]
        minimum: 3
        maximum: 10000
        pattern: ^auto$
        description: auto or a whole number from 3 to 10000
      n_landmarks:
        type: [integer, string]
        minimum: 10
        maximum: 10000
        pattern: ^auto$
        description: auto or a whole number from 10 to 10000
      t:
        type: [integer, string]
        minimum: 1
        maximum: 1000
        pattern: ^auto$
        description: auto or a whole number from 1 to 1000
      lam: {type: number, minimum: 0, maximum: 1000000, description: a number from 0 to 1000000}
      prototypes: {type: number, minimum: 0.001, maximum: 1, description: a share from 0.001 to 1}
      max_rows: {type: [integer, "null"], minimum: 30, description: null or a whole number of at least 30}
  tsne:
    type: object
    additionalProperties: false
    properties:
      run: {enum: [auto, always], description: auto or always}
      n_components: {type: integer, minimum: 2, maximum: 3, description: 2 or 3}
      perplexity: {type: number, minimum: 1, maximum: 1000000, description: a number from 1 to 1000000}
      step_iter: {type: integer, minimum: 0, maximum: 100000, description: a whole number from 0 to 100000}
      max_iter:
        type: [integer, string]
        minimum: 1
        maximum: 100000
        pattern: ^auto$
        description: auto or a whole number from 1 to 100000
      optimizer: {enum: [gd, l-bfgs], description: gd or l-bfgs}
      init: {enum: [spca, random], description: spca or random}
      exaggeration: {type: number, minimum: 1, maximum: 1000, description: a number from 1 to 1000}
  patterns:
    type: object
    additionalProperties: false
    properties:
      n_bins: {type: integer, minimum: 2, maximum: 5, description: a whole number from 2 to 5}
      delta: {type: number, exclusiveMinimum: 0, maximum: 1, description: a share above 0 and up to 1}
      max_items: {type: integer, minimum: 2, maximum: 10, description: a whole number from 2 to 10}
      max_features: {type: integer, minimum: 2, maximum: 1000, description: a whole number from 2 to 1000}
  panel:
    type: object
    additionalProperties: false
    properties:
      size:
        type: [integer, string]
        minimum: 1
        maximum: 1000
        pattern: ^auto$
        description: auto or a whole number from 1 to 1000
      include:
        type: array
        maxItems: 1000
        items: {type: string, description: a feature's name}
        description: a list of at most 1000 features
      exclude: *columns
      permutations:
        type: [integer, string]
        minimum: 199
        maximum: 9999
        pattern: ^auto$
        description: auto or a whole number from 199 to 9999
      jobs: {type: integer, minimum: 1, maximum: 100, description: a whole number from 1 to 100}
  regions:
    type: object
    additionalProperties: false
    properties:
      k:
        type: [integer, string]
        minimum: 2
        maximum: 100
        pattern: ^auto$
        description: auto or a whole number from 2 to 100
  explain:
    type: object
    additionalProperties: false
    properties:
      n_top: {type: integer, minimum: 1, description: a whole number of at least 1}
      groups: *columns
      transitions:
        type: array
        description: a list of transitions
        items:
          type: object
          additionalProperties: false
          required: [source, target]
          properties:
            column: {type: string, description: a column's name}
            source: &group {type: string, description: a group's name}
            target: *group
          description: "a list of {column: ..., source: ..., target: ...}"
      rows:
        type: array
        items: {type: string, description: a row's name}
        description: a list of rows' names

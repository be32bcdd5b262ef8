# Every step's environment, but for training on a GPU. The ranges are those of pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python 3.12.*
  - anndata >=0.12
  - flowio >=1.4
  - h5py >=3.11
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - numpy >=2
  - pandas >=2.2
  - plotly >=6
  - pyarrow >=17
  - pyyaml >=6
  - safetensors >=0.4
  - scanpy >=1.11.5
  - scikit-learn >=1.6
  - scipy >=1.15
  - threadpoolctl >=3.5
  - zarr >=3.1
  - pytorch >=2.13,<2.14 cpu*
  - pip
  - pip:
      # conda-forge has no release this recent.
      - python-calamine>=0.12

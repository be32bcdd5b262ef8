channels:
  - conda-forge
dependencies:
  - python >=3.11
  - anndata >=0.12
  - flowio >=1.4
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - plotly >=6
  - pyarrow >=17
  - pyyaml >=6
  - safetensors >=0.4
  - scanpy >=1.11.5
  - scikit-learn >=1.6
  - zarr >=3.1
  - pip
  # conda-forge has no release this recent.
  - pip:
      - python-calamine>=0.12

channels:
  - conda-forge
dependencies:
  - python >=3.11
  - anndata >=0.12
  - matplotlib-base >=3.9
  - pytorch >=2.13,<2.14
  - safetensors >=0.4
  - scanpy >=1.11.5
  - scikit-learn >=1.6

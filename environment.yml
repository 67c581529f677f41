# conda env create -f environment.yml && conda activate crowdgp && snakemake -c2
name: crowdgp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy=2.4.6
  - scipy=1.17.1
  - scikit-learn=1.9.1
  - matplotlib-base=3.11.2
  - seaborn-base=0.13.2
  - jupyterlab
  - ipykernel
  - ipywidgets
  - pytest
  - pip
  - pip:
      - pandas==3.1.2
      - papermill==2.7.0
      - snakemake==9.27.2  # not on conda-forge
      - snakemake-executor-plugin-cluster-generic
      - -e .[dask]

# What PyPI lacks: spaCy's models. Everything else is listed in pyproject.toml, and `make` installs it.
# By hand: conda env create -f environment.yml && conda activate insincere && pip install -e '.[notebook]'
# For an NVIDIA GPU, add TensorFlow's CUDA libraries: pip install -e '.[gpu]'
name: insincere
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - spacy>=3.8.4,<3.9
  - spacy-model-en_core_web_sm  # the tagger
  - spacy-model-en_core_web_lg  # GloVe vectors, for when the input folder has none

# The speech paper's study, with its settings wherever they differ from the defaults. docs/methods.md says why they do.
# Copy this file beside your data, or into your bucket: its paths are relative to it.
title: Formosan languages, as in the paper
languages: languages.csv       # regions colour the unrooted tree
recordings: recordings/        # LANGUAGE/NEWSCAST
reference_tree: blust.nwk

speech:
  preset: paper                # XLSR-53, a linear head, a rate of 1e-3, its `other` class and its distances
  narration: false             # the paper uses the anchors' windows alone
  dimensions: 5

features:
  typology:
    table: features.csv        # 0 or 1 for each language and feature
    groups: feature_groups.csv
    distance: correlation

analysis:
  bootstrap: 200
  draws: 100
  multiscale: true             # AU, BP and SI on the dendrograms

cluster:                       # what the autoscaler is asked for; remove it to use what is there
  cpus: 128
  gpus: 4

# A Ray Tune sweep over the cognate paper's networks:
#   ray job submit -- phyloglot cognates tune /shared/coded.tsv --study /shared/sweep.yaml -o /shared/model
# Submitted again, with as many trials or more, it trains no finished epoch twice.
cognates:
  trials: 64
  epochs: 16
  search:
    arch: [char, phonetic]
    filters: [10, 20, 40]
    width: [2, 3]
    hidden: [8, 32, 64]
    dropout: {min: 0.1, max: 0.5}
    learning_rate: {min: 0.001, max: 0.02, log: true}

cluster:
  cpus: 32  # a trial takes one core

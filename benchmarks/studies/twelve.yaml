# Run benchmarks/compose_twelve.py first: it writes the manifest and the newscasts.
title: Twelve languages, by their speech, words, sounds and grammar
languages: ../../../shared/data/typology/languages.csv
recordings: ../../out/twelve-recordings/manifest.csv
wordlist: ../../../shared/data/wordlists/rama2016/IELex-2016.tsv.asjp
features:
  phonemes:
    table: ../../../shared/data/typology/tables/common_segments.csv
    groups: ../../../shared/data/typology/tables/common_segments_groups.csv
  grammar:
    table: ../../../shared/data/typology/tables/common_grambank.csv
    groups: ../../../shared/data/typology/tables/grambank_groups.csv
reference_tree: ../../../shared/data/typology/trees/common_glottolog.nwk

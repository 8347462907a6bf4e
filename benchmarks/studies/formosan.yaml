title: Sixteen Formosan languages, by their words, sounds and grammar
languages: ../../../shared/data/typology/languages.csv
wordlist: ../../../shared/data/wordlists/cldf/abvd-formosan16
features:
  phonemes:
    table: ../../../shared/data/typology/tables/formosan_segments.csv
    groups: ../../../shared/data/typology/tables/formosan_segments_groups.csv
  grammar:
    table: ../../../shared/data/typology/tables/formosan_grambank.csv
    groups: ../../../shared/data/typology/tables/grambank_groups.csv
reference_tree: ../../../shared/data/typology/trees/formosan_blust.nwk

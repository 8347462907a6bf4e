# Ships this checkout and its libraries to a cluster that has Ray alone. From the checkout's root:
#   ray job submit --runtime-env examples/runtime-env.yaml -- python -m phyloglot run STUDY -o DIR
working_dir: .
pip: requirements.lock
config: {setup_timeout_seconds: 1800}

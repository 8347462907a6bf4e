# Ships this checkout to a cluster that has Ray and uv alone. Each node installs the libraries in uv.lock.
# From the checkout's root:
#   ray job submit --runtime-env examples/runtime-env.yaml -- phyloglot run STUDY -o DIR
# docs/clusters.md says what the nodes need.
working_dir: .
py_executable: uv run --frozen --no-dev python

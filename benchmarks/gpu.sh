#!/usr/bin/env bash
# On a machine with a GPU: the CUDA tests, and then the paper's table on that GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH=$PWD/src

python -c 'from pellucid.devices import choose_device; choose_device("cuda")'
python -m pytest -m cuda tests/evnet tests/rfphate tests/tsne
python benchmarks/paper_table.py --device cuda

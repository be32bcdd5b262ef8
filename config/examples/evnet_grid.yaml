# The EVNet paper's grid, over the width of the map's kernel and the number of neighbours: 20 runs.
#   pellucid run cells.h5ad --config evnet_grid.yaml --label cell_type -o grid
skip: [supervised, rfphate, tsne, evidence, patterns, panel]
grid:
  evnet.nu: [0.001, 0.005, 0.01, 0.1]
  evnet.n_neighbors: [3, 5, 8, 10, 15]

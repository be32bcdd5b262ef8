"""The tuned scanpy script that the command is timed against: INPUT.h5ad OUTPUT.h5ad."""

import sys
import warnings

import scanpy as sc

# With hundreds of clusters, pandas warns of each one's columns.
warnings.simplefilter("ignore")
adata = sc.read_h5ad(sys.argv[1])
sc.pp.normalize_total(adata)
sc.pp.log1p(adata)
sc.pp.highly_variable_genes(adata, n_top_genes=min(2000, adata.n_vars))
sc.pp.pca(adata, n_comps=50)
sc.pp.neighbors(adata, transformer="sklearn")
sc.tl.umap(adata)
sc.tl.leiden(adata, flavor="igraph", n_iterations=2, directed=False)
sc.tl.rank_genes_groups(adata, "leiden", method="wilcoxon")
adata.write_h5ad(sys.argv[2])

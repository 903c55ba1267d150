"""The public data sets of the papers: their official layouts, .npz packs and downloads."""

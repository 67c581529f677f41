from crowdgp.compute.rows import DaskRows as DaskRows

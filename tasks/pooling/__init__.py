"""Which figures the sites add up, and in what order.

Members decrypt whatever is pooled, so each step decides what the next may pool:

    sites       only sites with rows count, and the first sum stays masked unless enough do
    counts      rows and people in every cell, which settles the cells that are too small
    exact       the order of an exact run: earlier figures, the member rule and differences next
    recount     the charts of recent runs, counted again for the protection of this one
    cell_sums   sums and shares of the cells that are left, and then the dominance rule
    spread      the squares behind the intervals of their means
    agreement   whether all sites have chosen the same cells to hide
    noisy_table a chart's one sum under `[privacy]`
"""

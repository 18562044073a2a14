"""Protects the small groups that lie between two charts, on one page or in two runs.

Birthweight is summed for ages under 44, and for ages under 45. Neither chart has a small cell, but
their difference is one mother's baby. Take each chart's cells as nodes, and add the *ground*, for
all rows that a chart does not show. Every row joins its node in one chart to its node in the other:

    under 44 ----- 410 people ----- under 45 ----- 1 person ----- ground

Adding some cells of one chart and subtracting some of the other leaves exactly the rows on the
edges that lead out of that set of nodes: a *cut*. So no sum or difference of the two charts rests
on a small group if no cut has 1 to min-count - 1 people. Withholding a cell joins it to the ground.

    shared_values  which positions of two axes, and which filters, share values
    shared_places  the same for regions and hexagons
    pairs          the nodes of two tabulations, and which of them may share rows
    formula_pairs  which charts a formula ties together, and the rows between those
    edge_people    pools the people on each edge
    cuts           finds the small cuts, and the cheapest cells that close them
    margins        the same for a table between two of its margins
    balances       the same from numbers of rows alone: earlier runs' totals, and changes since then
    protect        the entry points: which pairs are checked, as a reader and as each member sees
    them
"""

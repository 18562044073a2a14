"""Cell suppression: hides small cells, and those that would give them away.

The modules share one example: a chart of 50 people by age and sex, and another by age alone.

                  f     m        by age
    under 40     21     2          23
    40 or more   15    12          27

With a min-count of 3, the 2 is a *sensitive* cell, and hiding it is *primary suppression*. The
charts are *linked tables*, which count the same rows, so *differencing* gives it back: 23 - 21.
*Complementary suppression* therefore hides the 21 as well. A sensitive cell is *protected* once
there is an *alternative*: other data, here with 22 and 1, that would give the same page.

    hiding             the entry point: primary suppression, and whether more may be needed
    pooled             its input: a chart with nothing hidden yet
    occupancy          its other input: the kinds of value that a tested column really holds
    box_groups         what a box or a violin tells of its groups' sizes
    totals             the totals that a chart's percentages state, and what they make it hide
    notes              what a chart says of the rows that it leaves out
    complementary      complementary suppression, which takes these steps in order:
      value_classes      groups each column's values that all charts treat alike
      point_classes      the same for the pieces of a map, if regions or hexagons cut it
      classified_charts  states each chart's filter and cells in those classes
      count_tables       lists the counts that the page states, and a reader's bounds on each
      linked_tables      indexes them all, to find the counts that a row is in
      targets            lists what must be protected, with the small `differences` of two charts
      fitting            makes up `stand_in` rows that give the page, by `dealing` and `exchanges`
      protection         finds `chains` of `changes` to them, and hides the cells that those alter
      integer_program    finds the long chains that an earlier run's cells may call for

Only `protection` decides what is safe, and it counts rows to do so. The searches may fail, which
hides more. Only `occupancy` reads a site's rows. A "row" here is a list of classes, one for each
column.
"""

"""Analyses: chart types, such as a Table 1 or a regression, that rest on several figures.

An analysis expands into ordinary charts, its *parts*, as the spec is read. A summary of age by arm:

    asked     table1
    charts    table1 (rows by arm), table1 (age by arm), table1 (quartiles of age by arm), ...

So site policy, discovery and every rule for exact figures see only charts. Once those are settled,
the analysis makes its result from them, with further sums if it needs any. Sums with guards of
their own can have a *head start*, in the page's exchanges. The result is one `Chart`. The parts
themselves are never published.

    kinds       decides whether a bare column is a number or labels, which the parts depend on
    evidence    what an analysis is given: its parts, the rows and the peers
    running     runs them all side by side, or repeats an earlier result
    table_one   a summary, with `contingency` for its small counts and `rough_means` for its means
    methods/    a file for each analysis, with its subclass of `tasks.spec.analysis_spec`
"""

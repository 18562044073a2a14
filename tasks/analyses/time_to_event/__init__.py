"""What a survival curve is made from.

follow_up     a site's times, and the pooled counts on a round grid of them
risk_sets     the pooled numbers at risk at each event
kaplan_meier  the estimate, its band and the log-rank test
curve_steps   at which times of the grid a curve and its numbers at risk may be published
curves        all of these in order, and the result
"""

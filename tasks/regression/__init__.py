"""Regression over all sites' rows. docs/regression.md says what it discloses.

model_spec   the rows, columns and parts of a fit
design       a site's complete rows as arrays
headcount    counts people first, and refuses a fit that would rest on a few
neighbours   withholds one that another figure could be subtracted from
procedure    runs those and the fit beside the page's own sums, and makes the chart
captions     n and events, as far as they may be told
estimation   least squares and Newton's method, through the sum
likelihoods  a site's log-likelihood and its derivatives
real_sums    sums of floats of any size
algebra      matrix arithmetic that gives the same bits on every processor
"""

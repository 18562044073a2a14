"""What a deployed site has published from a data set, and what that means for the next run.

records     a published tabulation as it is stored, and the store's interface
sharing     gives every site the records that any has, as one that has just joined needs
recall      the records as tabulations beside a new page's, and who has changed since
"""

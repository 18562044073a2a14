"""Asking a running federation.

requesters   how a request reaches the coordinator: from its own folder, or signed by a member
asking       submits a spec, and waits for approvals and offline sites
standings    the specs that were submitted from a folder, and where each stands
allowed      the columns that every site allows
connection   `fedvis_app.connect`
"""

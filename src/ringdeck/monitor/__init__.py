"""Joins the evidence and the resolver into readings, on this machine and on others."""

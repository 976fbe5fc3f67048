"""Generates the Grafana dashboards and the table of reason codes. scripts/generate runs it."""

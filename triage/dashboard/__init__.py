"""The small tables that feed dashboards, and the alerts."""

"""The report on whether sla is working, counted from the event and activity logs."""

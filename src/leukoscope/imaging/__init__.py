"""Light, windows, thresholds and shapes: functions on arrays."""

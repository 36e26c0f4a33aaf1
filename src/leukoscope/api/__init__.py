"""The public functions. `leukoscope` exports them, and each command is a thin layer on one."""

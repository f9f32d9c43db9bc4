"""The control rules: `basic_flow`, `emergency_priority` and `dynamic_scenarios`."""

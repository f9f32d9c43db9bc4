"""The fair rules: `fair_easy`, `fair_medium` and `fair_hard`."""

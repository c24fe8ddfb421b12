"""The years after commissioning: entering lab results, reviewing the estimates, exporting the history."""

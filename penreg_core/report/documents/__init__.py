"""The report, the calculator and the script."""

"""The run report and the tables, from run folders."""

"""The files that an experiment writes: tables, figures and a page."""

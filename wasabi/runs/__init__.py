"""Running long jobs on many cores without losing them, and keeping their results."""

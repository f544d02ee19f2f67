"""Running long jobs on many cores without losing them."""

"""The baseline's own periods as the yardstick of what is usual. Arrays in, figures out, and no I/O.

The same cheap statistics are taken of each period of the baseline and of a window. The window is unusual on
a statistic where it lies beyond the periods' spread.
"""
